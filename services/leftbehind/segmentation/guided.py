"""Settles the boxes of a labelled picture that hold conflicting classes, by re-segmentation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.segmentation.labeller import Labeller
from leftbehind.vision.boxes import Box
from leftbehind.vision.classes import balancing_weights
from leftbehind.vision.detections import Detection, on_grid
from leftbehind.vision.photos import resize
from leftbehind.vision.regions import components
from leftbehind.vision.resegmentation import Lens, resegment
from leftbehind.vision.types import Array, Mask, Picture, Plane, Size

LEAST_SCORE = 0.4
# A box holds a conflict if a second rival has this share of the rivals' pixels in it.
LEAST_MINORITY = 0.05
# So does one in which the surroundings leave the commonest rival less than this share.
LEAST_FILL = 0.7
CONTEXT, LEAST_WINDOW = 2.0, 0.3
# A crop is enlarged towards the size of a whole picture, but no further than training zooms.
MOST_ZOOM = 2
# Beside the rivals, a crop may hold this many classes: the commonest in its window.
SURROUNDINGS = 4
MOST_REGIONS = 8
# A network that was trained with Dice or balancing already leans to rare classes, so the weights
# count only to this power.
BALANCING = 0.5


@dataclass(frozen=True)
class Guide:
    detect: Callable[[Picture], list[Detection]]
    # The labels of the classes that one object may be torn between.
    rivals: Sequence[int]


def guided(picture: Picture, labels: Plane, labeller: Labeller, guide: Guide) -> Plane:
    """The labels, with one class for each object in a box that held several."""
    detections = [each for each in guide.detect(picture) if each.score >= LEAST_SCORE]
    settled = labels.copy()
    # A small thing stands in front of the large one whose box it shares, and keeps its pixels.
    taken = np.zeros(labels.shape, bool)
    for box in sorted((each.box for each in detections), key=lambda box: box.area):
        free = labels[box.slices][~taken[box.slices]]
        counts = np.array([(free == rival).sum() for rival in guide.rivals])
        second, first = np.sort(counts)[-2:]
        if second <= LEAST_MINORITY * counts.sum() and not 0 < first < LEAST_FILL * free.size:
            taken[box.slices] |= labels[box.slices] == guide.rivals[int(counts.argmax())]
        else:
            lens = _Closer(picture, labels, taken, labeller, guide.rivals, detections, box)
            crop, pieces = resegment(box, lens)
            for piece in (part for whole in pieces for part in whole.parts() or [whole]):
                settled[crop.window.slices][piece.finding] = guide.rivals[piece.winner]
                taken[crop.window.slices] |= piece.finding
    return settled


@dataclass(frozen=True)
class _Crop:
    window: Box
    # The likeliest of the rivals at each pixel, and whether any beats the surroundings.
    favourites: Plane
    is_rival: Mask


@dataclass(frozen=True)
class _Closer(Lens[_Crop, Mask]):
    picture: Picture
    labels: Plane
    taken: Mask
    labeller: Labeller
    rivals: Sequence[int]
    detections: list[Detection]
    box: Box

    def window_around(self, box: Box) -> Box:
        frame = Size.of(self.picture)
        return box.window(frame, CONTEXT, round(LEAST_WINDOW * min(max(frame), self._tile_px)))

    def segment(self, window: Box) -> _Crop:
        scale = self.labeller.scale_for(Size.of(self.picture))
        scale *= min(MOST_ZOOM, self._tile_px / max(window.size))
        size = Size(*(max(1, round(side * scale)) for side in window.size))
        chances = self.labeller.chances(resize(self.picture[window.slices], size))
        counts = np.bincount(self.labels[window.slices].ravel(), minlength=len(chances))
        others = [
            label for label in np.argsort(-counts) if counts[label] and label not in self.rivals
        ]
        own = np.stack([cv2.resize(chances[rival], size) for rival in self.rivals])
        surroundings = cv2.resize(chances[others[:SURROUNDINGS]].max(axis=0, initial=0), size)
        return _Crop(window, own.argmax(axis=0), own.sum(axis=0) > surroundings)

    def regions(self, crop: _Crop) -> list[Mask]:
        inside = np.zeros_like(crop.is_rival)
        inside[on_grid(self.box, crop.window, Size.of(inside)).slices] = True
        taken = cv2.resize(self.taken[crop.window.slices].astype(np.float32), Size.of(inside)) > 0.5
        return list(components(crop.is_rival & inside & ~taken, MOST_REGIONS))

    def detect(self, crop: _Crop) -> list[Detection]:
        return [each for each in self.detections if each.box.intersection(crop.window).area]

    def appraise(
        self, crop: _Crop, region: Mask, detections: Sequence[Detection]
    ) -> tuple[Mask, list[Array]]:
        """Each pixel has a vote."""
        pasted = cv2.resize(region.astype(np.float32), crop.window.size) > 0.5
        return pasted, [np.bincount(crop.favourites[region], minlength=len(self.rivals))]

    def weights(self) -> Array:
        return (
            balancing_weights([self.labeller.shares[rival] for rival in self.rivals]) ** BALANCING
        )

    @property
    def _tile_px(self) -> float:
        """In the picture's own pixels, the long side of what the network sees at once."""
        frame = Size.of(self.picture)
        return min(max(frame), self.labeller.tile / self.labeller.scale_for(frame))
