"""A change network's output as chances for each pixel, and the regions that stand out in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.regions import components
from leftbehind.vision.types import Array, Mask, Plane, Size

MOST_REGIONS = 16
# A region's confidence is the mean of this many of its surest pixels, so that neither one
# stray pixel nor a hesitant rim decides.
CORE_PIXELS = 6


@dataclass(frozen=True)
class ChangeMaps:
    appeared: Plane
    removed: Plane
    # Means something only where something appeared.
    person: Plane

    @classmethod
    def from_logits(cls, logits: Array, size: Size | None = None) -> "ChangeMaps":
        # An overflow on a GPU or a broken model must fail the pair, not pass for "no change".
        if not np.isfinite(logits).all():
            raise FloatingPointError("the network's output is not finite")
        planes = logits if size is None else [cv2.resize(plane, size) for plane in logits]
        return cls(*(0.5 + 0.5 * np.tanh(plane / 2) for plane in planes))


def core_of(chances: Plane, region: Mask, pixels: int = CORE_PIXELS) -> float:
    inside = chances[region]
    return float(np.sort(inside)[-pixels:].sum() / pixels)


def regions_above(chances: Plane, least: float) -> list[tuple[Mask, float]]:
    """Regions whose confidence is at least `least`, each with that confidence, surest first."""
    if chances.max() < least:
        return []
    regions = components(chances >= min(0.6 * least, 0.5), MOST_REGIONS)
    rated = [(region, core_of(chances, region)) for region in regions]
    return sorted(
        ((region & (chances >= core / 2), core) for region, core in rated if core >= least),
        key=lambda found: -found[1],
    )
