"""Makes many different-looking things out of few cut-outs."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.training.materials import CutOut, Materials
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.training.synthesis.shapes import drawn_thing, print_for
from leftbehind.vision.photos import blend, shrink
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Size

LEGIBLE_HEIGHT = 190


@dataclass(frozen=True)
class Look:
    """One particular thing, whatever its pose. Its colours are premultiplied by its alpha."""

    rgba: Array
    label: str
    # Whether the photo that a person came from cuts them off, at the left, right or bottom.
    cut_off: bool = False

    @classmethod
    def of(cls, cut_out: CutOut) -> "Look":
        return cls(cv2.cvtColor(cut_out.rgba, cv2.COLOR_RGBA2mRGBA), cut_out.label)


def thing_look(materials: Materials, dice: Dice, label: str | None = None) -> Look:
    fitting = [cut_out for cut_out in materials.objects if label in (None, cut_out.label)]
    if not fitting or (label is None and dice.chance(0.27)):
        return Look.of(drawn_thing(materials, dice))
    return Look.of(_restyled(dice.choice(fitting), materials, dice))


def piled(under: Look, over: Look, dice: Dice) -> Look:
    """Two things that touch, as one nameless thing."""
    side = 256
    pile = np.zeros((side, side, 4), np.float32)
    for look in (under, over):
        rgba = shrink(look.rgba, dice.randint(110, 190))
        top, left = (dice.randint(0, side - extent) for extent in rgba.shape[:2])
        place = pile[top : top + rgba.shape[0], left : left + rgba.shape[1]]
        place[:] = rgba + place * (1 - rgba[..., 3:] / np.float32(255))
    return Look(to_bytes(pile[bounds(pile[..., 3] > 0).slices]), UNKNOWN)


def any_person(materials: Materials, dice: Dice, best_of: int = 1) -> Array:
    """Favours large photos, because a tiny person blown up is only a dark blob."""
    heights = [len(photo) for photo in materials.people]
    drawn = dice.choices(materials.people, heights, k=best_of)
    return next((photo for photo in drawn if len(photo) >= LEGIBLE_HEIGHT), drawn[0])


def person_look(materials: Materials, dice: Dice, best_of: int = 1) -> Look:
    photo = any_person(materials, dice, best_of)
    box = bounds(photo[..., 3] > 127)
    rgba = shrink(photo[box.slices], 288).copy()
    if dice.chance(0.6):
        # Other clothes: everything below the head takes a new colour or print.
        size = Size.of(rgba)
        collar = (
            dice.uniform(0.15, 0.3) if size.height > 1.8 * size.width else dice.uniform(0.4, 0.7)
        )
        dressed = np.clip((np.linspace(0, 1, size.height) - collar) * 15, 0, 1)[:, None, None]
        clothes = _shading(rgba, dice) * print_for(materials, size, dice)
        rgba[..., :3] = to_bytes(rgba[..., :3] * (1 - dressed) + clothes * dressed)
    cut_off = box.y2 >= photo.shape[0] - 4
    return Look(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), PERSON, cut_off)


def reposed(person: Look, dice: Dice) -> Look:
    """Web photos show faces from close by. A cabin's camera sees other builds, and hair."""
    rgba, size = person.rgba.copy(), Size.of(person.rgba)
    rows, columns = np.indices(size[::-1], np.float32)
    if dice.chance(0.2):
        hairline = size.height * (dice.uniform(0.3, 0.5) + 0.04 * dice.waves(size, 4))
        strands = 1 + 0.2 * dice.waves(size, 3) + 0.15 * dice.waves(size, 40, 5)
        hair = (strands * rgba[..., 3] / 255)[..., None] * dice.spread(15, 120) * (1, 0.8, 0.65)
        cover = ((hairline - rows) / 6).clip(0, 1).astype(np.float32)
        rgba[..., :3] = blend(rgba[..., :3].copy(), to_bytes(hair), cover)
    if dice.chance(0.6):
        # The head shrinks, the body lengthens, and both bend.
        taper, depth = dice.uniform(0, 0.8), rows / size.height
        columns = (columns - size.width / 2) * (1 + taper * (1 - depth)) + size.width / 2
        rows = rows * (1 + 0.6 * taper * (1 - depth))
        across, down = (dice.waves(size, 4) * (0.03 * max(size)) for _ in range(2))
        rgba = cv2.remap(rgba, columns + across, rows + down, cv2.INTER_LINEAR)
    return replace(person, rgba=rgba)


def _restyled(cut_out: CutOut, materials: Materials, dice: Dice) -> CutOut:
    rgba = cut_out.rgba.copy()
    if cut_out.label in ("clothing", "bag") and dice.chance(0.5):
        rgba = _crumpled(rgba, dice)
    style = dice.weighted({"as is": 8, "hue": 4, "plain": 3, "black": 3, "print": 1.5})
    if style == "hue":
        rgba[..., :3] = rgba[..., dice.sample(range(3), 3)]
    elif style == "plain":
        rgba[..., :3] = to_bytes(_shading(rgba, dice) * dice.colour())
    elif style == "black":
        rgba[..., :3] = to_bytes(_shading(rgba, dice) * dice.uniform(18, 65))
    elif style == "print":
        rgba[..., :3] = to_bytes(_shading(rgba, dice) * print_for(materials, Size.of(rgba), dice))
    return CutOut(rgba, cut_out.label)


def _shading(rgba: Array, dice: Dice) -> Array:
    """The cut-out's light and shade, around 1, without its colour."""
    levels = cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY).astype(np.float32) + 15
    mean = cv2.mean(levels, (rgba[..., 3] > 127).astype(np.uint8))[0]
    return np.asarray(((levels / max(mean, 15)) ** dice.uniform(0.4, 1))[..., None])


def _crumpled(rgba: Array, dice: Dice) -> Array:
    """Shops lay clothes out flat; passengers do not."""
    padded = np.pad(rgba, ((24, 24), (24, 24), (0, 0)))
    size = Size.of(padded)
    rows, columns = np.indices(size[::-1], np.float32)
    across, down = (dice.waves(size, 5) * dice.uniform(4, 14) for _ in range(2))
    bent = cv2.remap(padded, columns + across, rows + down, cv2.INTER_NEAREST)
    folds = 0.65 + 0.4 * np.minimum(np.abs(dice.waves(size, 9, 4)), 1)
    bent[..., :3] = to_bytes(bent[..., :3] * folds[..., None])
    solid = bent[..., 3] > 127
    return bent[bounds(solid).slices] if solid.sum() > 100 else rgba
