"""Seeded chance for composing one pair at a time."""

import math
import random
from collections.abc import Mapping
from typing import TypeVar

import cv2
import numpy as np

from leftbehind.vision.types import Array, Picture, Plane, Size

T = TypeVar("T")


class Dice(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def spread(self, low: float, high: float) -> float:
        """Uniform in the logarithm, as suits sizes and gains."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def colour(self) -> Array:
        """Mostly the greys and muted tones of real things, sometimes a vivid one."""
        vivid = self.arrays.uniform(10, 255, 3)
        saturation = self.choice([0.03, 0.15, 0.4, 1.0])
        return (vivid * saturation + self.uniform(15, 245) * (1 - saturation)).astype(np.float32)

    def waves(self, size: Size, across: int, down: int | None = None) -> Plane:
        """Smooth noise of about unit strength, with this many bumps across and down."""
        coarse = self.arrays.standard_normal((down or across, across), np.float32)
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    def patch(self, picture: Picture, size: Size, least: float = 0.2) -> Picture:
        """Some part of a picture, stretched to a size."""
        height, width = (max(1, int(n * self.spread(least, 1))) for n in picture.shape[:2])
        top, left = (
            self.randint(0, whole - part)
            for whole, part in zip(picture.shape[:2], (height, width), strict=True)
        )
        return cv2.resize(picture[top : top + height, left : left + width], size)


def to_bytes(pixels: Array) -> Array:
    return np.asarray(pixels.clip(0, 255).astype(np.uint8))
