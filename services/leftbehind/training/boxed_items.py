"""Finds, inside the box that someone drew around an item, the pixels that are surely the item."""

import cv2
import numpy as np

from leftbehind.training.masks import ADDED, EITHER
from leftbehind.vision.likeness import DARK_OFFSET
from leftbehind.vision.regions import components, grown
from leftbehind.vision.types import Picture, Plane

MOST_BOXES = 32
# How far around a box the change of light is measured, in pixels.
RIM = 6


def narrowed(before: Picture, after: Picture, mask: Plane) -> Plane:
    """Of each box, what changed most stays `ADDED`, and the rest becomes `EITHER`."""
    change = cv2.blur(np.log((after + DARK_OFFSET) / (before + DARK_OFFSET)), (3, 3))
    narrow = np.where(mask == ADDED, EITHER, mask).astype(np.uint8)
    for box in components(mask == ADDED, MOST_BOXES):
        rim = grown(box, RIM) & ~box
        light = np.median(change[rim], axis=0) if rim.any() else 0
        strength = np.abs(change[box] - light).max(axis=1)
        # The root keeps one bright part from making the rest of the item look unchanged.
        levels = (255 * np.sqrt(strength / (strength.max() + 1e-6))).astype(np.uint8)
        least, _ = cv2.threshold(levels[None], 0, 255, cv2.THRESH_OTSU)
        changed = np.zeros_like(box)
        changed[box] = levels > least
        narrow[next(components(changed, 1), changed)] = ADDED
    return narrow
