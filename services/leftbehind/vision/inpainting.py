"""Makes up what a place would look like with nothing lying there."""

import cv2
import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import blend, resize
from leftbehind.vision.types import Picture, Size

_FILL_AREA = 96 * 96


def painted_over(picture: Picture, box: Box) -> Picture:
    """The picture with the box painted over from its surroundings."""
    size = Size.of(picture)
    hole = np.zeros(size[::-1], np.uint8)
    hole[box.slices] = 255
    hole = cv2.dilate(hole, np.ones((13, 13), np.uint8))
    small = size.with_area(_FILL_AREA, multiple=1)
    smooth = cv2.inpaint(resize(picture, small), resize(hole, small), 5, cv2.INPAINT_TELEA)
    cover = cv2.blur(hole, (5, 5)) * np.float32(1 / 255)
    return blend(picture, resize(smooth, size), cover)
