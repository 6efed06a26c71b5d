"""Finds how far a camera was knocked, by matching convnet features between its two photos.

Tracking looks only nearby, and at patches that have not turned. These features survive a turn
and another light, and still tell where in their receptive field they lie.
"""

import cv2
import numpy as np

from leftbehind.vision.types import Array, Homography

FIT_CELLS = 0.75
LEAST_MATCHES = 40


def matched(before: Array, after: Array, stride: float) -> Homography | None:
    """From two maps of features, the rough homography from after to before, in pixels."""
    likeness = _descriptors(after) @ _descriptors(before).T
    partners = likeness.argmax(axis=1)
    mutual = likeness.argmax(axis=0)[partners] == np.arange(len(partners))
    if mutual.sum() < LEAST_MATCHES:
        return None
    places = stride * np.indices(after.shape[:2], np.float32)[::-1].reshape(2, -1).T
    motion, inliers = cv2.findHomography(
        places[mutual], places[partners[mutual]], cv2.RANSAC, FIT_CELLS * stride
    )
    if motion is None or inliers.sum() < LEAST_MATCHES:
        return None
    return motion if 0.4 < np.linalg.det(motion[:2, :2]) < 2.5 else None


def _descriptors(features: Array) -> Array:
    """Each cell's features beside those of its surroundings, which tell two seams apart."""
    parts = []
    for part in (features, cv2.blur(features, (3, 3))):
        rows = part.reshape(-1, part.shape[2])
        rows = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 1e-3)
        parts.append(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6))
    return np.hstack(parts)
