"""The empty scene that a pair starts from.

Cabins are few, so other scenes and made-up surfaces join them: a network that had only seen a
few hundred cabins would learn those by heart instead of learning to compare.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.training.materials import Materials
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.vision.photos import blend
from leftbehind.vision.types import Array, Picture, Plane, Size


@dataclass
class Backdrop:
    before: Picture
    after: Picture
    windows: Plane
    is_cabin: bool = False


def window_view(materials: Materials, size: Size, frame_px: float, dice: Dice) -> Backdrop:
    """A view of a cabin that is centred on a window, if it has one."""
    cabin = dice.choice(materials.cabins)
    outside = cv2.findNonZero(cabin.windows[::4, ::4])
    focus = None if outside is None else 4 * dice.arrays.choice(outside.reshape(-1, 2))
    picture, windows = views([cabin.picture, cabin.windows], size, frame_px, dice, focus=focus)
    return Backdrop(picture, picture.copy(), windows, is_cabin=True)


def backdrop(materials: Materials, size: Size, frame_px: float, dice: Dice) -> Backdrop:
    """A view of `size` into a scene whose long side would be `frame_px` long."""
    kind = dice.weighted(
        {
            "cabin": 0.58,
            "unchanged": 0.17 * bool(materials.unchanged),
            "street": 0.03 * bool(materials.streets),
            "surface": 0.22,
        }
    )
    no_windows = np.zeros(size[::-1], np.uint8)
    if kind == "cabin":
        cabin = dice.choice(materials.cabins)
        picture, windows = views([cabin.picture, cabin.windows], size, frame_px, dice)
        return Backdrop(picture, picture.copy(), windows, is_cabin=True)
    if kind == "unchanged":
        pair = dice.sample(dice.choice(materials.unchanged), 2)
        before, after = views(pair, size, frame_px, dice, upright=False)
        return Backdrop(before, after, no_windows)
    if kind == "street":
        (picture,) = views([dice.choice(materials.streets)], size, frame_px, dice, upright=False)
    else:
        picture = _surface_in_a_room(materials, size, frame_px, dice)
    return Backdrop(picture, picture.copy(), no_windows)


def views(
    layers: list[Array],
    size: Size,
    frame_px: float,
    dice: Dice,
    upright: bool = True,
    focus: Array | None = None,
) -> list[Array]:
    """One random view, taken of each of some aligned layers, near any point of `focus`."""
    source = Size.of(layers[0])
    scale = frame_px / max(source)
    stretch = dice.spread(0.85, 1.18)
    turn = dice.gauss(0, 0.12) if dice.chance(0.9 if upright else 0.6) else dice.uniform(0, 6.28)
    linear = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    linear = linear @ np.diag([dice.choice([-1, 1]) * stretch, 1 / stretch]) / scale
    slack = np.maximum(np.subtract(source, np.divide(size, scale)), 0) / 2
    centre = np.divide(source, 2) + dice.arrays.uniform(-1, 1, 2) * slack
    if focus is not None:
        centre = focus + dice.arrays.normal(0, 0.1, 2) * size / scale
    to_source = np.column_stack([linear, centre - linear @ np.divide(size, 2)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [
        cv2.warpAffine(layer, to_source, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
        for layer in layers
    ]


def any_photo(materials: Materials, dice: Dice) -> Picture:
    if materials.unchanged and dice.chance(0.5):
        return dice.choice(dice.choice(materials.unchanged))
    return dice.choice(materials.cabins).picture


def surface(size: Size, dice: Dice) -> Picture:
    """A plain, grained, speckled, woven or tiled material."""
    relief = dice.waves(size, 3) * dice.uniform(0, 0.1)
    for _ in range(dice.randint(0, 3)):
        across = round(dice.spread(6, max(size) * 0.8 + 7))
        down = dice.choice([across, across, max(2, across // 12)])
        relief += dice.waves(size, *dice.sample([across, down], 2)) * dice.spread(0.01, 0.17)
    if dice.chance(0.3):
        period, slant = dice.spread(4, 70), dice.uniform(-1, 1)
        rows, columns = np.indices(size[::-1], np.float32)
        lines = np.cos((columns + slant * rows) * (6.28 / period))
        if dice.chance(0.6):
            lines = np.maximum(lines, np.cos((rows - slant * columns) * (6.28 / period)))
        relief += np.clip(lines * 4 - dice.uniform(0, 3.4), 0, 1) * dice.uniform(-0.5, 0.3)
    relief += 1
    return to_bytes(cv2.merge([relief * float(level) for level in dice.colour()]))


def _surface_in_a_room(materials: Materials, size: Size, frame_px: float, dice: Dice) -> Picture:
    top = surface(size, dice)
    if dice.chance(0.35):
        return top
    (room,) = views([any_photo(materials, dice)], size, frame_px, dice, upright=False)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) + dice.arrays.uniform(-0.3, 0.3, (4, 2))
    cover = np.zeros(size[::-1], np.float32)
    cv2.fillPoly(cover, [(corners * size).astype(np.int32)], (1,))
    return blend(room, top, cv2.blur(cover, (2, 2)))
