"""Describes each place in a picture by convnet features, so that two views can be matched.

It runs in OpenCV, so that preprocess needs no neural runtime.
"""

import threading
from functools import cache

import cv2
import numpy as np

from leftbehind.models.catalogue import SHIPPED
from leftbehind.vision.photos import shrink
from leftbehind.vision.types import Array, Picture

GRAPH = SHIPPED / "matcher.onnx"
# OpenCV misreads the graph unless its input has one size.
SIDE, STRIDE = 384, 8
# An OpenCV network holds its input and its output.
_running = threading.Lock()


def features_of(picture: Picture) -> Array:
    """Rows x columns x channels. A cell begins at every `stride_in` pixels."""
    planes = shrink(picture, SIDE).transpose(2, 0, 1) / np.float32(255)
    level, (height, width) = planes.mean(), planes.shape[1:]
    square = np.zeros((1, 3, SIDE, SIDE), np.float32)
    square[0, :, :height, :width] = (planes - level) * (2.4 / (level + 0.1))
    with _running:
        _network().setInput(square)
        features = _network().forward()[0, :, : height // STRIDE, : width // STRIDE]
        return np.asarray(features.transpose(1, 2, 0).copy())


def stride_in(picture: Picture) -> float:
    return STRIDE * max(max(picture.shape[:2]) / SIDE, 1)


@cache
def _network() -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.fromfile(GRAPH, np.uint8))
