"""Asks the recogniser what a thing is, and how to know it again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leftbehind.models.labels import LABELS
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.vision.likeness import Imprint
from leftbehind.vision.portrait import portrait
from leftbehind.vision.types import Array, Mask, Picture


@dataclass(frozen=True)
class Appearance:
    picture: Picture
    region: Mask
    names: dict[str, float]
    # A unit vector, whose dot product with another's is high for the same thing.
    descriptor: Array

    @cached_property
    def imprint(self) -> Imprint:
        return Imprint.of(self.picture, self.region)


def recognise(network: OnnxNetwork, picture: Picture, region: Mask) -> Appearance:
    """Nothing says which way up a thing lies, so all four ways are tried."""
    turns = [network.run(portrait(picture, region, turn)) for turn in range(4)]
    logits, descriptors = (np.concatenate(outputs) for outputs in zip(*turns, strict=True))
    shares = np.exp(logits.mean(axis=0) - logits.max())
    descriptor = descriptors.mean(axis=0)
    return Appearance(
        picture,
        region,
        dict(zip(LABELS, (shares / shares.sum()).tolist(), strict=True)),
        descriptor / (np.linalg.norm(descriptor) + 1e-9),
    )
