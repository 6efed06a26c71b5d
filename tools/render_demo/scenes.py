"""Say what each demo scene shows after the ride; all start from the same empty cabin."""

from dataclasses import dataclass, field

from . import things
from .bench import cushion
from .meshes import Mesh, move, rest
from .render import CAMERA_AT, CAMERA_PITCH, Sun


@dataclass(frozen=True)
class Shot:
    """What one photo shows, apart from the car itself."""

    sun: Sun
    street: int
    left: list[Mesh] = field(default_factory=list)
    over_lens: list[Mesh] = field(default_factory=list)


BEFORE = Shot(Sun(-8, 40), street=1)


def after_shots() -> dict[str, Shot]:
    """Return each scene's second photo, by the scene's name."""
    seat = cushion()
    phone = rest(things.phone(), seat, 0.33, 0.17, -28)
    bag = rest(things.handbag(), seat, -0.36, 0.25, 14)
    wallet = rest(things.wallet(), seat, -0.37, 0.2, 22)
    keys = rest(things.keys(), seat, 0.35, 0.19, 10)
    scarf = move(move(things.scarf(), (0, 0, -0.035)), CAMERA_AT, (90 - CAMERA_PITCH, 0, 0))
    return {
        "phone": Shot(Sun(-24, 31), street=2, left=phone),
        "bag": Shot(Sun(-11, 38), street=3, left=bag),
        "wallet-and-keys": Shot(Sun(-5, 41), street=4, left=wallet + keys),
        "sun-moved": Shot(Sun(200, 36), street=5),
        "covered-lens": Shot(BEFORE.sun, street=6, over_lens=scarf),
    }
