"""A detector's boxes, and how they join and split the regions of a mask into whole things."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.regions import bounds, grown
from leftbehind.vision.types import Array, Mask, Size

FRAGMENT_GAP_PX = 4
LEAST_SCORE_TO_SPLIT = 0.6
MOST_OVERLAP_TO_SPLIT = 0.6


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    # The share of the score that each name got.
    names: dict[str, float]

    @property
    def name(self) -> str:
        return max(self.names, key=self.names.__getitem__)


def overlapping(corners: Array, scores: Array, least_iou: float) -> Iterator[Array]:
    """Groups of indices: the surest box that is left, and then all that overlap it."""
    areas = (corners[:, 2:] - corners[:, :2]).clip(min=0).prod(axis=1)
    order = np.argsort(-scores, kind="stable")
    while len(order):
        best, others = corners[order[0]], corners[order]
        sides = np.minimum(best[2:], others[:, 2:]) - np.maximum(best[:2], others[:, :2])
        shared = sides.clip(min=0).prod(axis=1)
        same = shared > least_iou * (areas[order[0]] + areas[order] - shared)
        same[0] = True
        yield order[same]
        order = order[~same]


def join_fragments(
    regions: Sequence[Mask], detections: Sequence[Detection], window: Box
) -> list[Mask]:
    """Joins the regions that nearly touch or share a box, such as a key and its fob."""
    joined: list[Mask] = []
    for region in sorted(regions, key=lambda mask: -int(mask.sum())):
        boxes = [on_grid(detection.box, window, Size.of(region)) for detection in detections]
        holders = [box for box in boxes if bounds(region).share_within(box) > 0.8]
        reach = grown(region, FRAGMENT_GAP_PX)
        for index, whole in enumerate(joined):
            if (whole & reach).any() or any(bounds(whole).iou(box) > 0.4 for box in holders):
                joined[index] = whole | region
                break
        else:
            joined.append(region)
    return joined


def split_among(region: Mask, detections: Sequence[Detection], window: Box) -> list[Mask]:
    """The region's parts, one for each thing in it. Every pixel stays in exactly one part."""
    extent = bounds(region)
    boxes: list[Box] = []
    for detection in detections:
        box = on_grid(detection.box, window, Size.of(region))
        if detection.score < LEAST_SCORE_TO_SPLIT or box.share_within(extent) < 0.7:
            continue
        apart = all(
            max(box.share_within(b), b.share_within(box)) < MOST_OVERLAP_TO_SPLIT for b in boxes
        )
        if apart and region[box.slices].sum() > max(0.1 * region.sum(), 0.25 * box.area):
            boxes.append(box)
    if len(boxes) < 2:
        return [region]
    rows, columns = np.indices(region.shape)
    distances = [
        np.maximum(
            np.abs(columns - (box.x1 + box.x2) / 2) / box.size.width,
            np.abs(rows - (box.y1 + box.y2) / 2) / box.size.height,
        )
        for box in boxes
    ]
    nearest = np.argmin(distances, axis=0)
    parts = [region & (nearest == index) for index in range(len(boxes))]
    return [part for part in parts if part.any()]


def on_grid(box: Box, window: Box, grid: Size) -> Box:
    on_grid = box.shifted(-window.x1, -window.y1).rescaled(window.size, grid)
    return on_grid.intersection(Box.whole(grid))
