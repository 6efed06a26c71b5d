"""Names a thing, from what the recogniser and the detector say of it."""

from collections import defaultdict
from collections.abc import Sequence

from leftbehind.models.labels import PERSON, UNKNOWN, in_own_names
from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection, on_grid
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Mask, Size

# A wrong name is worse than none.
LEAST_NAME_SHARE, LEAST_FOREIGN_SHARE = 0.42, 0.6
DETECTOR_WEIGHT = 0.5
LEAST_FIT = 0.3


def votes_for(region: Mask, detections: Sequence[Detection], window: Box) -> dict[str, float]:
    """Each name's share of the vote among the boxes that fit a region, which spans `window`."""
    extent = bounds(region)
    votes: dict[str, float] = defaultdict(float)
    total = 0.0
    for detection in detections:
        fit = on_grid(detection.box, window, Size.of(region)).iou(extent)
        if fit >= LEAST_FIT:
            total += detection.score * fit**2
            for name, share in in_own_names(detection.names).items():
                votes[name] += share * detection.score * fit**2
    return {name: vote / total for name, vote in votes.items()}


def name_of(recognised: dict[str, float], detected: dict[str, float]) -> str:
    """From the recogniser's shares and the detector's, which may have none.

    A user's detector knows names of its own, and those stand wherever it is sure of one.
    """
    if not detected.keys() <= recognised.keys():
        return _if_sure(detected, LEAST_FOREIGN_SHARE) or name_of(recognised, {})
    weight = DETECTOR_WEIGHT * sum(detected.values())
    votes = {
        name: (1 - weight) * share + DETECTOR_WEIGHT * detected.get(name, 0)
        for name, share in recognised.items()
    }
    return _if_sure(votes, LEAST_NAME_SHARE) or UNKNOWN


def _if_sure(votes: dict[str, float], least: float) -> str | None:
    name = max(votes, key=votes.__getitem__)
    return name if name != PERSON and votes[name] >= least else None
