"""Uses the detector's boxes to join and split regions into whole things, and to name them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from leftbehind.models.detector import Detection
from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.vision.boxes import Box
from leftbehind.vision.regions import bounds, grown
from leftbehind.vision.types import Mask, Size

# A wrong name is worse than none.
LEAST_NAME_SHARE, LEAST_FOREIGN_SHARE = 0.42, 0.6
DETECTOR_WEIGHT = 0.5
LEAST_FIT = 0.3
FRAGMENT_GAP_PX = 4
LEAST_SCORE_TO_SPLIT = 0.6
MOST_OVERLAP_TO_SPLIT = 0.6


def votes_for(region: Mask, detections: Sequence[Detection], window: Box) -> dict[str, float]:
    """Each name's share of the vote among the boxes that fit a region, which spans `window`."""
    extent = bounds(region)
    votes: dict[str, float] = defaultdict(float)
    for detection in detections:
        fit = _on_grid(detection.box, window, Size.of(region)).iou(extent)
        if fit >= LEAST_FIT:
            for name, share in detection.names.items():
                votes[name] += share * detection.score * fit**2
    total = sum(votes.values())
    return {name: vote / total for name, vote in votes.items()}


def name_of(recognised: dict[str, float], detected: dict[str, float]) -> str:
    """From the recogniser's shares and the detector's, which may have none.

    A user's detector knows names of its own, and those stand wherever it is sure of one.
    """
    if not detected.keys() <= recognised.keys():
        return _if_sure(detected, LEAST_FOREIGN_SHARE) or name_of(recognised, {})
    weight = DETECTOR_WEIGHT if detected else 0
    votes = {
        name: (1 - weight) * share + weight * detected.get(name, 0)
        for name, share in recognised.items()
    }
    return _if_sure(votes, LEAST_NAME_SHARE) or UNKNOWN


def _if_sure(votes: dict[str, float], least: float) -> str | None:
    name = max(votes, key=votes.__getitem__)
    return name if name != PERSON and votes[name] >= least else None


def join_fragments(
    regions: Sequence[Mask], detections: Sequence[Detection], window: Box
) -> list[Mask]:
    """Joins the regions that nearly touch or share a box, such as a key and its fob."""
    joined: list[Mask] = []
    for region in sorted(regions, key=lambda mask: -int(mask.sum())):
        boxes = [_on_grid(detection.box, window, Size.of(region)) for detection in detections]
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
        box = _on_grid(detection.box, window, Size.of(region))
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


def _on_grid(box: Box, window: Box, grid: Size) -> Box:
    on_grid = box.shifted(-window.x1, -window.y1).rescaled(window.size, grid)
    return on_grid.intersection(Box.whole(grid))
