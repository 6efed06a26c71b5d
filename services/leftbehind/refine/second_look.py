"""Re-segments one window of a pair, closer up and with the larger network."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2

from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import ChangeMaps
from leftbehind.vision.types import Array, Picture, Size

# How many of its surest pixels speak for a region of a close-up.
CORE_PIXELS = 24


@dataclass(frozen=True)
class CloseUp:
    window: Box
    # The picture that lacks the thing in question, and the one that shows it.
    without: Picture
    showing: Picture
    logits: Array

    @classmethod
    def take(
        cls, network: OnnxNetwork, window: Box, without: Picture, showing: Picture
    ) -> "CloseUp":
        return cls(window, without, showing, network.run(without, showing)[0][0])

    def confirmed(self, network: OnnxNetwork) -> "CloseUp":
        """Averaged with a look in the mirror, which makes other mistakes."""
        mirrored = network.run(cv2.flip(self.without, 1), cv2.flip(self.showing, 1))[0][0]
        return replace(self, logits=(self.logits + mirrored[..., ::-1]) / 2)

    @property
    def size(self) -> Size:
        return Size.of(self.showing)

    @cached_property
    def maps(self) -> ChangeMaps:
        return ChangeMaps.from_logits(self.logits, self.size)
