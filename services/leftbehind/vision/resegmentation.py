"""YOLO-guided re-segmentation, for any network that can segment a crop.

A box in doubt is cropped and segmented again, over a few rival classes. A detector's boxes say
where whole objects are. Each object then goes to one class by a weighted vote, and the caller
pastes it back. refine does this to the changes in a pair, and `segment` to single pictures.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection, join_fragments, split_among
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Mask, Size

SAME_WINDOW_IOU = 0.7


class Crop(Protocol):
    """A window of a picture, segmented again on a grid of its own."""

    @property
    def window(self) -> Box: ...


C = TypeVar("C", bound=Crop)
T = TypeVar("T")


class Lens(ABC, Generic[C, T]):
    """What re-segmentation needs from the networks, for one box in doubt."""

    @abstractmethod
    def window_around(self, box: Box) -> Box: ...

    @abstractmethod
    def segment(self, window: Box) -> C: ...

    @abstractmethod
    def regions(self, crop: C) -> list[Mask]:
        """Those of any rival class that lie at the box in doubt."""

    @abstractmethod
    def detect(self, crop: C) -> list[Detection]:
        """With boxes in the whole picture's pixels."""

    @abstractmethod
    def appraise(
        self, crop: C, region: Mask, detections: Sequence[Detection]
    ) -> tuple[T, list[Array]]:
        """What is to be pasted back, and each voter's shares for the rival classes."""

    def confirmed(self, crop: C) -> C:
        """The crop that is finally used may be worth more work."""
        return crop

    def weights(self) -> Array | float:
        """What a vote for each rival class counts."""
        return 1


@dataclass(frozen=True)
class Piece(Generic[C, T]):
    """One region, and the vote on it."""

    finding: T
    # The rival classes' shares.
    votes: Array
    region: Mask
    _lens: Lens[C, T]
    _crop: C
    _detections: Sequence[Detection]

    @classmethod
    def of(
        cls, region: Mask, lens: Lens[C, T], crop: C, detections: Sequence[Detection]
    ) -> "Piece[C, T]":
        finding, ballots = lens.appraise(crop, region, detections)
        votes = np.mean(ballots, axis=0) * lens.weights()
        return cls(finding, votes / max(votes.sum(), 1e-12), region, lens, crop, detections)

    @property
    def winner(self) -> int:
        return int(self.votes.argmax())

    def parts(self) -> list["Piece[C, T]"]:
        """If the detector sees several things in it, each with a vote of its own."""
        masks = split_among(self.region, self._detections, self._crop.window)
        masks = masks if len(masks) > 1 else []
        return [self.of(mask, self._lens, self._crop, self._detections) for mask in masks]


def resegment(box: Box, lens: Lens[C, T]) -> tuple[C, list[Piece[C, T]]]:
    """Looks once and, unless that finds nothing, again at the whole object."""
    crop = lens.segment(lens.window_around(box))
    if not (regions := lens.regions(crop)):
        return crop, []
    detections = lens.detect(crop)
    seen = bounds(np.any(regions, axis=0)).rescaled(Size.of(regions[0]), crop.window.size)
    window = lens.window_around(
        _whole_object(box.union(seen.shifted(*crop.window[:2])), detections)
    )
    if window.iou(crop.window) < SAME_WINDOW_IOU:
        crop = lens.segment(window)
        detections = lens.detect(crop)
    crop = lens.confirmed(crop)
    regions = join_fragments(lens.regions(crop), detections, crop.window)
    return crop, [Piece.of(region, lens, crop, detections) for region in regions]


def _whole_object(box: Box, detections: Sequence[Detection]) -> Box:
    """Widens a box that is only part of an object, such as the light half of a dark bag."""
    holders = [d.box for d in detections if d.score > 0.5 and box.iou(d.box) > 0.3]
    return box.union(holders[0]) if holders else box
