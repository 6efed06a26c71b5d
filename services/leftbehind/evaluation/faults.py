"""Ways in which a camera fails, each under the reason that its pair should get."""

from collections.abc import Callable

import cv2
import numpy as np

from leftbehind.training.materials import Materials
from leftbehind.training.synthesis.backdrops import surface
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.vision.photos import blend, resize
from leftbehind.vision.types import Picture, Size


def _grainy(pixels: Picture, dice: Dice) -> Picture:
    return to_bytes(pixels + dice.arrays.normal(0, dice.uniform(0.5, 3), (*pixels.shape[:2], 1)))


def _near_black(photo: Picture, materials: Materials, dice: Dice) -> Picture:
    return _grainy(photo * (dice.uniform(1, 7) / photo.mean()), dice)


def _blown_out(photo: Picture, materials: Materials, dice: Dice) -> Picture:
    """Glare adds to every pixel, and exposure burns out two thirds of them or more."""
    lit = photo + np.float32(dice.uniform(5, 40))
    return to_bytes(lit * (255 / np.percentile(lit.min(axis=2), dice.uniform(3, 33))))


def _covered(photo: Picture, materials: Materials, dice: Dice) -> Picture:
    """Something so near the lens that it is out of focus, over three fifths of it or more."""
    size = Size.of(photo)
    cloth = cv2.GaussianBlur(surface(size, dice), (0, 0), dice.uniform(5, 15))
    cloth = _grainy(cloth * (dice.uniform(30, 170) / (cloth.mean() + 1)), dice)
    rows, columns = np.indices(size[::-1], np.float32)
    turn = dice.uniform(0, 6.28)
    depth = columns * np.cos(turn) + rows * np.sin(turn) + 25 * dice.waves(size, 3)
    depth -= np.percentile(depth, max(0, dice.uniform(-25, 40)))
    return blend(photo, cloth, (depth / 30 + 1).clip(0, 1).astype(np.float32))


def _blurred(photo: Picture, materials: Materials, dice: Dice) -> Picture:
    """Out of focus, or smeared by a jolt."""
    reach = dice.randint(8, 24)
    kernel, middle = np.zeros((4 * reach + 1,) * 2, np.float32), np.full(2, 2 * reach)
    if dice.chance(0.6):
        cv2.circle(kernel, middle.tolist(), reach, (1,), cv2.FILLED)
    else:
        turn = dice.uniform(0, 3.14)
        half = (2 * reach * np.array([np.cos(turn), np.sin(turn)])).astype(int)
        cv2.line(kernel, (middle - half).tolist(), (middle + half).tolist(), (1,), 3)
    return _grainy(cv2.filter2D(photo, -1, kernel / kernel.sum()), dice)


def _pointing_elsewhere(photo: Picture, materials: Materials, dice: Dice) -> Picture:
    """Turned by a quarter of its view or more. Another cabin stands in for what it sees there."""
    size = Size.of(photo)
    # Upside down, because a fleet's cabins can all look the same.
    elsewhere = cv2.flip(resize(dice.choice(materials.cabins).picture, size), 0)
    turn, reach = dice.uniform(0, 6.28), dice.uniform(0.25, 1.1)
    placing = cv2.getRotationMatrix2D((size.width / 2, size.height / 2), dice.gauss(0, 10), 1)
    placing[:, 2] += reach * np.array([np.cos(turn), np.sin(turn)]) * size
    return cv2.warpAffine(photo, placing, size, elsewhere, borderMode=cv2.BORDER_TRANSPARENT)


FAULTS: dict[str, Callable[[Picture, Materials, Dice], Picture]] = {
    "too_dark": _near_black,
    "too_bright": _blown_out,
    "lens_covered": _covered,
    "blurred": _blurred,
    "camera_moved": _pointing_elsewhere,
}
