"""Scores a segmenter on labelled pictures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from leftbehind.evaluation.confusion import confusion_of, pixel_figures
from leftbehind.evaluation.gallery import TILE, side_by_side
from leftbehind.segmentation.painting import tinted, with_legend
from leftbehind.segmentation.segmenting import Segmenting
from leftbehind.training.pictures.sets import PictureSet, Sample
from leftbehind.vision.classes import things_in
from leftbehind.vision.detections import Detection
from leftbehind.vision.overlay import draw_overlay
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Array, Picture, Plane, Size

# Each holds a whole picture, and its labels twice.
MOST_AT_ONCE = 8
RIGHT_BOX_IOU = 0.5
# The long sides of the things that boxes are asked for, in pixels as the network sees them.
BOXED_PX = 24, 240


@dataclass(frozen=True)
class Marked:
    confusion: Array
    # By class: each box's score with whether it is right, and how many things there are.
    claims: dict[str, list[tuple[float, bool]]]
    things: dict[str, int]

    @property
    def miou(self) -> float:
        return pixel_figures(self.confusion).get("miou", 100)


def marked(pictures: PictureSet, segmenting: Segmenting) -> Iterator[Marked]:
    workers = ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), MOST_AT_ONCE))
    try:
        yield from workers.map(partial(_mark, segmenting), pictures)
    finally:
        workers.shutdown(cancel_futures=True)


def average_precision(claims: Sequence[tuple[float, bool]], things: int) -> float:
    """In percent: the mean over all things of the best precision at which each is found."""
    right = np.array([is_right for _, is_right in sorted(claims, key=lambda c: -c[0])], bool)
    precision = right.cumsum() / np.arange(1, len(right) + 1)
    return 100 * float(np.maximum.accumulate(precision[::-1])[::-1][right].sum()) / things


def gallery_of(samples: Sequence[Sample], segmenting: Segmenting) -> Picture:
    """Each picture, with the model's labels and the true ones."""
    legend, strips = segmenting.labeller.legend, []
    for sample in samples:
        picture, truth = sample.load()
        small = resize(picture, TILE)
        views = {sample.photo.stem: small}
        for caption, labels in (("model", segmenting.labels(picture)), ("truth", truth)):
            shrunk = cv2.resize(labels, TILE, interpolation=cv2.INTER_NEAREST_EXACT)
            views[f" {caption}"] = tinted(small, shrunk, legend)
        strips.append(np.hstack([draw_overlay(v, [], text.strip()) for text, v in views.items()]))
    return with_legend(side_by_side(strips), legend, {name: name for name in legend.names})


def _mark(segmenting: Segmenting, sample: Sample) -> Marked:
    picture, truth = sample.load()
    labeller = segmenting.labeller
    confusion = confusion_of(truth, segmenting.labels(picture), len(labeller.legend.names))
    if not labeller.gives_boxes:
        return Marked(confusion, {}, {})
    sides = [round(side / labeller.scale_for(Size.of(picture))) for side in BOXED_PX]
    return Marked(
        confusion, *_mark_boxes(segmenting.boxes(picture), truth, labeller.legend.names, sides)
    )


def _mark_boxes(
    boxes: Sequence[Detection], truth: Plane, names: Sequence[str], sides: Sequence[int]
) -> tuple[dict[str, list[tuple[float, bool]]], dict[str, int]]:
    """A thing is a connected region of one class, and counts for the surest box on it alone."""
    unclaimed, claims = defaultdict(list), defaultdict(list)
    for label, box, _ in things_in(truth, *sides):
        unclaimed[names[label]].append(box)
    things = {name: len(each) for name, each in unclaimed.items()}
    for found in boxes:
        nearest = max(unclaimed[found.name], key=found.box.iou, default=None)
        is_right = nearest is not None and found.box.iou(nearest) >= RIGHT_BOX_IOU
        claims[found.name].append((found.score, is_right))
        if nearest is not None and is_right:
            unclaimed[found.name].remove(nearest)
    return claims, things
