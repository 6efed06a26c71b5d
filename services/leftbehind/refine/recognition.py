"""Asks the recogniser what a thing is, and how to know it again."""

from functools import cached_property

import numpy as np

from leftbehind.models.labels import LABELS
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.vision.likeness import Imprint
from leftbehind.vision.portrait import portrait
from leftbehind.vision.types import Array, Mask, Picture


class Appearance:
    """Each part is worked out when it is first needed. Most things need only a name."""

    def __init__(self, network: OnnxNetwork, picture: Picture, region: Mask) -> None:
        self._network, self.picture, self.region = network, picture, region
        self._turns: dict[int, list[Array]] = {}

    # Not cached_property, whose one lock in Python 3.11 would have all threads take turns.
    @property
    def names(self) -> dict[str, float]:
        logits = self._turned(0)[0][0]
        shares = np.exp(logits - logits.max())
        return dict(zip(LABELS, (shares / shares.sum()).tolist(), strict=True))

    @property
    def descriptor(self) -> Array:
        """A unit vector, whose dot product with another's is high for the same thing.

        Nothing says which way up a thing lies, so all four ways count. Names gain nothing by that.
        """
        mean = np.mean([self._turned(turn)[1][0] for turn in range(4)], axis=0)
        return np.asarray(mean / (np.linalg.norm(mean) + 1e-9))

    @cached_property
    def imprint(self) -> Imprint:
        return Imprint.of(self.picture, self.region)

    def _turned(self, turn: int) -> list[Array]:
        if turn not in self._turns:
            self._turns[turn] = self._network.run(portrait(self.picture, self.region, turn))
        return self._turns[turn]
