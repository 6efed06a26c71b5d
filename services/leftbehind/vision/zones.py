"""The parts of a camera's view that are ignored, such as windows and the driver's seat."""

from collections.abc import Sequence

import cv2
import numpy as np

from leftbehind.vision.regions import Outline
from leftbehind.vision.types import Array, Mask, Picture, Size

BLANK = 110

# Each is N x 2 corners, in fractions of the upright picture's width and height.
Polygons = Sequence[Array]


def zone_mask(polygons: Polygons, size: Size) -> Mask:
    canvas = np.zeros(size[::-1], np.uint8)
    # One at a time, since fillPoly leaves a hole where two overlap.
    for polygon in polygons:
        cv2.fillPoly(canvas, [(polygon * size - 0.5).round().astype(np.int32)], (1,))
    return canvas > 0


def share_in_zones(outline: Outline, polygons: Polygons, frame: Size) -> float:
    """How much of a region of the photo lies in zones."""
    if not len(polygons):
        return 0
    box = outline.box
    grid = box.size.with_area(64 * 64, multiple=1)
    region = outline.within(box, grid)
    zones = zone_mask([(polygon * frame - box[:2]) / box.size for polygon in polygons], grid)
    return float((region & zones).sum() / max(region.sum(), 1))


def blanked(picture: Picture, polygons: Polygons) -> Picture:
    """The picture with its zones painted flat grey."""
    if not len(polygons):
        return picture
    painted = picture.copy()
    painted[zone_mask(polygons, Size.of(picture))] = BLANK
    return painted
