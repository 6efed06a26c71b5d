"""What sets a cabin's camera apart from a phone: its lens, its lamp, and its ignored zones."""

import cv2
import numpy as np

from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Mask, Picture, Plane, Size
from leftbehind.vision.zones import zone_mask

_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def wide_angle(picture: Picture, ids: Plane, dice: Dice) -> tuple[Picture, Plane]:
    """Bulges the middle, and looks down on the scene or up at it."""
    size = Size.of(picture)
    x, y = _from_centre(size)
    bulge = dice.uniform(0.1, 0.6)
    stretch = (1 + bulge * (x * x + y * y)) / (1 + bulge) / (1 + y * dice.uniform(-0.3, 0.3))
    columns, rows = (x * stretch + 1) * (size.width / 2), (y * stretch + 1) * (size.height / 2)
    border = dice.choice([cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT])
    return (
        cv2.remap(picture, columns, rows, cv2.INTER_LINEAR, borderMode=border),
        cv2.remap(ids, columns, rows, cv2.INTER_NEAREST, borderMode=border),
    )


def lit_by_infrared(picture: Picture, near: Mask, dice: Dice) -> Picture:
    """A lamp beside the lens: what is near is pale whatever its dye, and the corners are black."""
    size = Size.of(picture)
    # Of the three colours, red is the most like infrared, in which all skin is light.
    levels = (picture[..., 0] if dice.chance(0.6) else picture[..., 1]) * np.float32(1 / 255)
    far = levels ** dice.uniform(0.7, 1.3) * dice.spread(0.3, 1.2)
    pale = levels ** dice.uniform(0.3, 0.9) * dice.uniform(0.5, 1.1)
    pale *= 1 + dice.waves(size, 5) * dice.uniform(0, 0.25)
    nearness = cv2.blur(near.astype(np.float32), (3, 3))
    if dice.chance(0.5):
        # Some seats are near too, or any pale patch would be taken for a passenger.
        relief = cv2.blur(levels, (7, 7))
        seats = (relief - relief.mean()) * dice.gauss(0, 12) + dice.waves(size, 4) - 0.8
        nearness = np.maximum(nearness, (3 * seats).clip(0, 1))
    levels = far + (pale - far) * nearness
    x, y = _from_centre(size)
    distance = (x - dice.gauss(0, 0.3)) ** 2 + (y - dice.gauss(0, 0.3)) ** 2
    levels *= dice.spread(150, 330) / (1 + distance * dice.spread(0.1, 3))
    return cv2.cvtColor(to_bytes(levels), cv2.COLOR_GRAY2RGB)


def window_zone(dice: Dice) -> Array:
    """A four-sided zone along the top or one side."""
    extent = np.array([dice.uniform(0.25, 1), dice.uniform(0.12, 0.35)])
    corner = np.array([dice.uniform(-0.1, 1.1 - extent[0]), dice.uniform(-0.1, 0.08)])
    zone = corner + _SQUARE * extent + dice.arrays.normal(0, 0.035, (4, 2))
    return np.asarray(dice.choice([zone, zone, zone[:, ::-1], 1 - zone[:, ::-1]]))


def ignored_zones(passenger: Mask, dice: Dice) -> Mask:
    """Some windows, and perhaps the driver's seat, with or without someone on it."""
    size = Size.of(passenger)
    zones = [window_zone(dice) for _ in range(dice.randint(0, 3))]
    box = bounds(passenger)
    if 0 < box.area < 0.6 * size.area and dice.chance(0.25):
        margins = (2 * _SQUARE - 1) * dice.arrays.uniform(0.02, 0.1, (4, 2))
        zones.append((np.array(box[:2]) + _SQUARE * box.size) / size + margins)
    elif not zones or dice.chance(0.4):
        extent = dice.arrays.uniform([0.2, 0.3], [0.55, 1.2])
        corner = dice.arrays.uniform(-0.1, 1.1 - extent)
        zones.append(corner + _SQUARE * extent + dice.arrays.normal(0, 0.05, (4, 2)))
    return zone_mask(zones, size)


def _from_centre(size: Size) -> tuple[Plane, Plane]:
    """Each pixel's column and row, from -1 to 1."""
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    return x, y
