"""A thing's portrait: the thing alone in a small square, with its long side upright."""

import cv2
import numpy as np

from leftbehind.vision.types import Array, Mask, Picture

SIDE = 128
FILL = 0.88


def portrait(picture: Picture, region: Mask, quarter_turns: int = 0) -> Array:
    """RGBA, opaque on the region, which must not be empty."""
    cover = region.astype(np.uint8) * 255
    centre, (width, height), tilt = cv2.minAreaRect(cv2.findNonZero(cover))
    turn = tilt + 90 * (quarter_turns + (width > height))
    placing = cv2.getRotationMatrix2D(centre, turn, SIDE * FILL / max(width, height, 4))
    placing[:, 2] += (SIDE - 1) / 2 - np.array(centre)
    return cv2.warpAffine(np.dstack([picture, cv2.blur(cover, (3, 3))]), placing, (SIDE, SIDE))
