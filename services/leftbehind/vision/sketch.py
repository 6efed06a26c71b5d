"""A view's broad edges in under two kilobytes: enough to tell that a camera has been turned."""

import cv2
import numpy as np

from leftbehind.vision.photos import resize
from leftbehind.vision.texture import evened, grey, texture
from leftbehind.vision.types import Picture, Plane, Size

SIZE = Size(48, 36)
# A shift of up to this many of the sketch's pixels, 4% of the width, is no more than a loose mount.
SLACK = 2
LEAST_AGREEMENT = 0.25


def sketch(picture: Picture) -> bytes:
    edges = evened(texture(resize(grey(picture), Size(2 * SIZE.width, 2 * SIZE.height))))
    return cv2.convertScaleAbs(resize(edges, SIZE).clip(min=-3), alpha=40, beta=128).tobytes()


def agreement(one: bytes, other: bytes) -> float:
    middle = _plane(other)[SLACK:-SLACK, SLACK:-SLACK]
    return float(cv2.matchTemplate(_plane(one), middle, cv2.TM_CCOEFF_NORMED).max())


def is_same_view(one: bytes, other: bytes) -> bool:
    return agreement(one, other) >= LEAST_AGREEMENT


def _plane(packed: bytes) -> Plane:
    return np.frombuffer(packed, np.uint8).reshape(SIZE.height, SIZE.width)
