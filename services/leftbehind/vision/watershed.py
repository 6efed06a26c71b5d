"""Change detection without learning: difference, Otsu, morphology and a marker watershed.

This is the method of Sreekumar and Desai (2021), section 4.2. It cannot tell an item from a
shadow, so it only proposes regions.
"""

import cv2
import numpy as np

from leftbehind.vision.texture import grey
from leftbehind.vision.types import Mask, Picture

# In grey levels, after a 3x3 mean. A black phone on a black seat differs by about twice this,
# so noisier cameras are not gated at all rather than gated at a level that could hide it.
SENSOR_NOISE = 4
# Pixels at least this deep inside a changed region are surely part of it.
SURE_DEPTH_PX = 2.5
_KERNEL = np.ones((3, 3), np.uint8)
_BACKGROUND, _FOREGROUND = 1, 2


def largest_difference(before: Picture, after: Picture) -> int:
    smooth = [cv2.blur(picture, (3, 3)) for picture in (before, after)]
    return int(cv2.norm(smooth[0], smooth[1], cv2.NORM_INF))


def changed_pixels(before: Picture, after: Picture) -> Mask:
    difference = cv2.absdiff(before, after)
    _, changed = cv2.threshold(grey(difference), 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    cleaned = cv2.morphologyEx(cv2.dilate(changed, _KERNEL), cv2.MORPH_OPEN, _KERNEL, iterations=2)

    markers = np.zeros(changed.shape, np.int32)
    markers[cv2.dilate(cleaned, _KERNEL) == 0] = _BACKGROUND
    markers[cv2.distanceTransform(cleaned, cv2.DIST_L2, 3) >= SURE_DEPTH_PX] = _FOREGROUND
    return np.asarray(cv2.watershed(difference, markers) == _FOREGROUND)
