"""OverFeat's box accumulation: windows that agree on a box add up, where others would compete."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection, overlapping
from leftbehind.vision.types import Array, Size

SCALES = (0.5, 0.75, 1, 1.5, 2)
LEAST_WINDOW_CHANCE = 0.3
SAME_BOX_IOU = 0.4
# As much evidence as this many sure windows gives a score of a half.
EVEN_EVIDENCE = 3
LEAST_SCORE = 0.3
# A box that lies further within a surer one of its class is a part of the same thing.
MOST_WITHIN = 0.7
MOST_BOXES = 1000


class Windows(NamedTuple):
    """What each of some windows says of the thing at its centre."""

    corners: Array
    # For each class, the chance that it is a whole thing of that class.
    chances: Array


def windows_of(chances: Array, reach: Array, whole: Array, stride: int, within: Box) -> Windows:
    """From a network's three maps of cells, those that are centred `within` and see a thing."""
    rows, columns = (np.indices(whole.shape[1:]) + 0.5) * stride
    chances = chances * (0.5 + 0.5 * np.tanh(whole / 2))
    kept = chances.max(axis=0) >= LEAST_WINDOW_CHANCE
    kept &= (
        (within.x1 <= columns) & (columns < within.x2) & (within.y1 <= rows) & (rows < within.y2)
    )
    corners = np.stack([columns - reach[0], rows - reach[1], columns + reach[2], rows + reach[3]])
    return Windows(corners[:, kept].T, chances[:, kept].T)


def accumulated(windows: Sequence[Windows], names: Sequence[str], frame: Size) -> list[Detection]:
    """Surest first. A box is the mean of its windows', and its score grows with their number."""
    corners, chances = map(np.concatenate, zip(*windows, strict=True))
    labels, detections = chances.argmax(axis=1), []
    for label in np.unique(labels):
        own_corners, own = corners[labels == label], chances[labels == label, label]
        for same in overlapping(own_corners, own, SAME_BOX_IOU):
            evidence = float(own[same].sum())
            mean = np.average(own_corners[same], axis=0, weights=own[same])
            box = Box(*map(round, mean.tolist())).intersection(Box.whole(frame))
            if (score := evidence / (evidence + EVEN_EVIDENCE)) >= LEAST_SCORE and box.area:
                detections.append(Detection(box, score, {names[label]: 1}))
    wholes: list[Detection] = []
    for found in sorted(detections, key=lambda detection: -detection.score)[:MOST_BOXES]:
        rivals = (whole.box for whole in wholes if whole.name == found.name)
        if all(found.box.share_within(box) < MOST_WITHIN for box in rivals):
            wholes.append(found)
    return wholes
