"""What one frame shows, and which of several makes the best photo."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.cameras.frames import Frame
from leftbehind.vision.texture import grey
from leftbehind.vision.types import Picture, Plane
from leftbehind.vision.usability import Fault, blinding_fault
from leftbehind.vision.zones import Polygons, blanked

# The chance that a picture shows somebody.
Classifier = Callable[[Picture], float]

_CELLS = (32, 18)
# In grey levels, of a cell's mean.
_CHANGED_CELL = 10
# The street behind the windows may move in a settled picture. The exposure and the rest may not.
_MOST_SETTLED_UNREST = 2


@dataclass(frozen=True)
class Sight:
    frame: Frame
    seconds: float
    # Why it shows nothing of the cabin, if it does not.
    fault: Fault | None
    is_occupied: bool
    digest: int
    cells: Plane
    sharpness: float
    # By how many grey levels most of the picture differs from the sight before.
    unrest: float

    @classmethod
    def of(
        cls,
        frame: Frame,
        seconds: float,
        earlier: "Sight | None",
        classify: Classifier,
        zones: Polygons,
    ) -> "Sight":
        whole = frame.small()
        fault, picture = blinding_fault(whole), blanked(whole, zones)
        levels = grey(picture)
        cells = cv2.resize(levels.astype(np.float32), _CELLS, interpolation=cv2.INTER_AREA)
        # Relative to the brightness, so that a flash does not pass for a sharp picture.
        edges = cv2.meanStdDev(cv2.Laplacian(levels, cv2.CV_16S))[1].item()
        unrest = np.inf if earlier is None else np.quantile(np.abs(cells - earlier.cells), 0.7)
        is_occupied = fault is None and classify(picture) >= 0.5
        sharpness = edges / (float(cells.mean()) + 10)
        return cls(
            frame,
            seconds,
            fault,
            is_occupied,
            zlib.crc32(levels.data),
            cells,
            sharpness,
            float(unrest),
        )

    @property
    def is_settled(self) -> bool:
        return self.unrest <= _MOST_SETTLED_UNREST

    def changed_share(self, other: "Sight") -> float:
        return float((np.abs(self.cells - other.cells) > _CHANGED_CELL).mean())


def best(sights: Sequence[Sight]) -> Sight:
    """The sharpest of the stillest, of those that show anything."""
    usable = [sight for sight in sights if sight.fault is None] or sights
    most_unrest = max(min(sight.unrest for sight in usable), _MOST_SETTLED_UNREST)
    return max((s for s in usable if s.unrest <= most_unrest), key=lambda s: s.sharpness)
