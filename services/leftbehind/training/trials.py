"""Made-up test pairs: one set for each thing that a fleet meets every day.

They come from the same synthesiser as the training pairs, so they show how a model copes with
cabins, objects and people that it has not seen, but not how it copes with real light.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np
import torch

from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import disturbances, sprites
from leftbehind.training.synthesis.backdrops import Backdrop
from leftbehind.training.synthesis.camera import photograph
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.training.synthesis.light import Conditions
from leftbehind.training.synthesis.looks import Look, person_look
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.photos import encode_jpeg, resize
from leftbehind.vision.types import Array, Plane, Size

SIZE = Size(640, 480)
ZOOM = SIZE.width / 384
CALM = Conditions(0, 0, 0, 0.1, 0, 0, 0, mild=0, same_light=0, both_infrared=0)


@dataclass
class _Ride:
    materials: Materials
    dice: Dice
    scene: Backdrop
    conditions: Conditions = CALM
    camera_shake: float = 0.5
    mask: Plane = field(default_factory=lambda: np.zeros(SIZE[::-1], np.uint8))
    labels: list[str] = field(default_factory=list)

    def look(self, label: str | None = None) -> Look:
        objects = self.materials.objects
        cut_out = self.dice.choice([o for o in objects if o.label == label] or objects)
        return Look(cv2.cvtColor(cut_out.rgba, cv2.COLOR_RGBA2mRGBA), cut_out.label, 0)

    def spot(self, across: tuple[float, float] = (0.1, 0.9)) -> tuple[float, float]:
        return self.dice.uniform(*across) * SIZE.width, self.dice.uniform(0.45, 0.9) * SIZE.height

    def posed(self, look: Look, at: tuple[float, float], long_side: float | None = None) -> Sprite:
        sprite = sprites.pose(look, long_side or self.dice.spread(45, 170), 0.5, self.dice)
        return sprites.lit_for(sprite.centred_on(*at), self.scene.after, False, self.dice)

    def put(self, sprite: Sprite, before: bool, after: bool, label: str = "") -> None:
        shadow, unlabelled = Shadow.random(self.dice), np.zeros_like(self.mask)
        for photo, shown in ((self.scene.before, before), (self.scene.after, after)):
            if shown:
                sprites.cast_shadow(photo, sprite, shadow)
                sprites.paste(photo, self.mask if label else unlabelled, sprite, 255)
        self.labels += [label] if label else []

    def leave(self, look: Look, sprite: Sprite | None = None) -> None:
        self.put(sprite or self.posed(look, self.spot()), False, True, look.label)

    def light(self, **often: float) -> None:
        self.conditions = replace(self.conditions, **often)


def _move_thing(ride: _Ride) -> None:
    look, long_side = ride.look(), ride.dice.spread(45, 150)
    ride.put(ride.posed(look, ride.spot((0.12, 0.38)), long_side), True, False)
    ride.put(ride.posed(look, ride.spot((0.62, 0.88)), long_side), False, True)


def _shift_belt_or_mat(ride: _Ride) -> None:
    if ride.dice.chance(0.5):
        disturbances.shift_belt(ride.scene, ZOOM, ride.dice)
    else:
        disturbances.shift_part(ride.scene.after, ZOOM, ride.dice)


def _black_phone(ride: _Ride) -> None:
    for photo in (ride.scene.before, ride.scene.after):
        photo[:] = to_bytes(photo * min(1, 45 / float(np.median(photo[SIZE.height // 2 :]))))
    look = ride.look("phone")
    sprite = ride.posed(look, ride.spot(), ride.dice.uniform(50, 110))
    grey = np.repeat(sprite.colour.mean(axis=2, keepdims=True), 3, axis=2)
    black = 14 * sprite.alpha[..., None] + grey * (14 * sprite.alpha.sum() / grey[..., 0].sum())
    ride.leave(look, replace(sprite, colour=black))


def _small_keys(ride: _Ride) -> None:
    look = ride.look("keys")
    ride.leave(look, ride.posed(look, ride.spot(), 27))


def _clear_bottle(ride: _Ride) -> None:
    look = ride.look("bottle")
    ride.leave(
        look, replace(ride.posed(look, ride.spot(), ride.dice.uniform(80, 150)), opacity=0.25)
    )


def _half_hidden(ride: _Ride) -> None:
    look, long_side = ride.look(), ride.dice.spread(70, 170)
    if ride.dice.chance(0.5):
        ride.leave(look, sprites.tucked_under(ride.posed(look, ride.spot(), long_side), ride.dice))
    else:
        edge = ride.dice.choice([(0.0, 0.01), (0.99, 1.0)])
        ride.leave(look, ride.posed(look, ride.spot(edge), long_side))


def _coat(ride: _Ride) -> None:
    look = ride.look("clothing")
    ride.leave(look, ride.posed(look, ride.spot((0.3, 0.7)), ride.dice.uniform(350, 480)))


def _replacement(ride: _Ride) -> None:
    at, new = ride.spot(), ride.look()
    others = (look for look in (ride.look() for _ in range(20)) if look.label != new.label)
    long_side = ride.dice.spread(60, 150)
    ride.put(ride.posed(next(others, ride.look()), at, long_side), True, False)
    ride.leave(new, ride.posed(new, at, long_side))


def _twin(ride: _Ride) -> None:
    look, long_side = ride.look(), ride.dice.spread(45, 150)
    ride.put(ride.posed(look, ride.spot((0.12, 0.38)), long_side), True, True)
    ride.leave(look, ride.posed(look, ride.spot((0.62, 0.88)), long_side))


def _touching(ride: _Ride) -> None:
    (x, y), long_side = ride.spot((0.2, 0.7)), ride.dice.spread(60, 140)
    for offset in (0, 0.6 * long_side):
        look = ride.look()
        ride.leave(look, ride.posed(look, (x + offset, y), long_side))


def _passenger(ride: _Ride) -> None:
    look = person_look(ride.materials, ride.dice)
    sprite = ride.posed(look, (0, 0), ride.dice.uniform(0.5, 0.9) * SIZE.height)
    height = SIZE.height - sprite.alpha.shape[0] * (0.38 if look.cut_off else 0.55)
    ride.leave(look, sprite.centred_on(ride.dice.uniform(0.1, 0.9) * SIZE.width, height))


Event = Callable[[_Ride], None]
NOT_ITEMS: dict[str, Event] = {
    "sun": lambda ride: ride.light(sun=1),
    "shadows": lambda ride: ride.light(shade=1),
    "lamp": lambda ride: ride.light(lamp=0.7, sheen=0.7),
    "infrared": lambda ride: ride.light(infrared=0.5),
    "night-grain": lambda ride: ride.light(grain=1, wrong_exposure=0.5),
    "clock": lambda ride: disturbances.burn_in_clock(ride.scene, ZOOM, ride.dice),
    "shaken-camera": lambda ride: setattr(ride, "camera_shake", 8),
    "street": lambda ride: disturbances.change_street(ride.scene, ride.materials, ZOOM, ride.dice),
    "belt-or-mat": _shift_belt_or_mat,
    "taken-away": lambda ride: ride.put(ride.posed(ride.look(), ride.spot()), True, False),
    "only-moved": _move_thing,
}
ITEMS: dict[str, Event] = {
    "any-item": lambda ride: ride.leave(ride.look()),
    "black-phone": _black_phone,
    "small-keys": _small_keys,
    "clear-bottle": _clear_bottle,
    "half-hidden": _half_hidden,
    "coat": _coat,
    "replacement": _replacement,
    "twin": _twin,
    "touching": _touching,
}
PEOPLE: dict[str, Event] = {"person": _passenger}
KINDS = {"unchanged": NOT_ITEMS, "added": ITEMS, "occupied": PEOPLE}


def trial_cases(materials: Materials, count: int) -> list[Case]:
    """`count` pairs of each kind that the materials suffice for."""
    return [
        Case(name, str(number), partial(make_trial, materials, name, number))
        for name in NOT_ITEMS | ITEMS | (PEOPLE if materials.people else {})
        for number in range(count)
    ]


def make_trial(materials: Materials, name: str, number: int) -> LabelledPair:
    """The same pair for the same arguments. An item or a person comes with one disturbance."""
    seed = zlib.crc32(f"{name} {number}".encode())
    dice = Dice(seed)
    windowed = [cabin for cabin in materials.cabins if cabin.windows.mean() >= 4]
    cabin = dice.choice(windowed if name == "street" and windowed else materials.cabins)
    picture = resize(cabin.picture, SIZE)
    ride = _Ride(
        materials, dice, Backdrop(picture.copy(), picture.copy(), resize(cabin.windows, SIZE))
    )
    if name in NOT_ITEMS:
        NOT_ITEMS[name](ride)
    else:
        dice.choice(list(NOT_ITEMS.values()))(ride)
        (ITEMS | PEOPLE)[name](ride)

    knock: Array = cv2.getRotationMatrix2D((320, 240), dice.gauss(0, 0.12 * ride.camera_shake), 1)
    knock[:, 2] += dice.arrays.normal(0, ride.camera_shake, 2)
    before = cv2.warpAffine(ride.scene.before, knock, SIZE, borderMode=cv2.BORDER_REFLECT)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        pair = (torch.from_numpy(picture)[None] for picture in (before, ride.scene.after))
        first, second = photograph(next(pair), next(pair), ride.conditions)
    kind = next(kind for kind, events in KINDS.items() if name in events)
    label = ride.labels[0] if len(ride.labels) == 1 else None
    photos = encode_jpeg(first[0].numpy()), encode_jpeg(second[0].numpy())
    return LabelledPair(*photos, kind, ride.mask, label)
