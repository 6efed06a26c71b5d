"""Re-segments one window of a pair, closer up and with the larger network."""

from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.models.onnx_runtime import OnnxChangeNetwork
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import ChangeMaps
from leftbehind.vision.likeness import Imprint
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.types import Array, Homography, Mask, Picture, Size

# The framing that the network was trained on: a window of this many times its subject's size,
# but never less than this share of the photo's long side.
CONTEXT = 1.6
LEAST_WINDOW = 0.175
CLOSE_UP_SIDE, WIDE_CLOSE_UP_SIDE = 192, 256


def window_around(box: Box, frame: Size) -> Box:
    return box.window(frame, CONTEXT, round(LEAST_WINDOW * max(frame)))


def close_up_size(window: Box, frame: Size) -> Size:
    side = WIDE_CLOSE_UP_SIDE if max(window.size) > 0.55 * max(frame) else CLOSE_UP_SIDE
    return window.size.with_area(side * side)


@dataclass(frozen=True)
class Appearance:
    """Two independent ways to know a thing again."""

    # A unit vector from the network, whose dot product with another's is high for the same thing.
    vector: Array
    imprint: Imprint


@dataclass(frozen=True)
class Side:
    """The before or the after half of a close-up."""

    picture: Picture
    features: Array

    def appearance_of(self, region: Mask) -> Appearance:
        cells = (self.features.shape[2], self.features.shape[1])
        cover = cv2.resize(region.astype(np.float32), cells, interpolation=cv2.INTER_AREA)
        pooled = (self.features * cover).sum(axis=(1, 2))
        vector = pooled / (np.linalg.norm(pooled) + 1e-9)
        return Appearance(vector, Imprint.of(self.picture, region))


@dataclass(frozen=True)
class CloseUp:
    window: Box
    maps: ChangeMaps
    before: Side
    after: Side

    @property
    def size(self) -> Size:
        return Size.of(self.maps.appeared)


def look_closely(
    network: OnnxChangeNetwork, photos: PhotoPair, after_to_before: Homography, window: Box
) -> CloseUp:
    size = close_up_size(window, photos.after.size)
    pictures = photos.close_up(after_to_before, window, size)
    logits, features = network.run(*pictures)
    return CloseUp(window, ChangeMaps.from_logits(logits[0], size), *map(Side, pictures, features))
