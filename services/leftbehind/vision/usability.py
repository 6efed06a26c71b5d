"""Judges whether two photos show the cabin well enough to promise that it is clear.

The measures work on a grid of cells, so that a coat or a patch of sun, which spoils some
cells, is not mistaken for a fault of the camera, which spoils nearly all.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np

from leftbehind.vision.alignment import unseen_share
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.texture import Surface
from leftbehind.vision.types import Array, Homography, Picture, Plane

CELL = 32
LEAST_PIXELS = 320 * 180
# Mean log contrast above which a cell shows something more than a smooth surface.
TEXTURED = 0.008
# Correlation above which a cell shows the same thing in both photos.
AGREEING = 0.4
LEAST_SHARPNESS = 0.26
# The share of cells that must be textured.
LEAST_SHOWN = 0.02
_TWO_BOXES = np.convolve(*np.full((2, 7), 1 / 7, np.float32))
_ANGLES, _POWERS = np.arange(8)[:, None] * np.pi / 8, np.arange(5)
_BINOMIALS = np.cos(_ANGLES) ** (4 - _POWERS) * np.sin(_ANGLES) ** _POWERS * (1, 4, 6, 4, 1)


class Fault(Enum):
    TOO_DARK = auto()
    TOO_BRIGHT = auto()
    LENS_COVERED = auto()
    BLURRED = auto()
    CAMERA_MOVED = auto()


@dataclass(frozen=True)
class Finding:
    fault: Fault
    detail: str
    # Whether the photos may still show an item or a person.
    worth_analysing: bool = False


def judge(photos: PhotoPair, after_to_before: Homography) -> Finding | None:
    """The gravest thing wrong with two photos, if anything is."""
    before, after = photos.surfaces(after_to_before)
    views = View("after", after), View("before", before)
    findings = [
        *(
            Finding(
                Fault.BLURRED, f"the {photo.name} has too few pixels to show small things", True
            )
            for photo in (photos.after, photos.before)
            if photo.size.area < LEAST_PIXELS
        ),
        *(finding for view in views for finding in _exposure_findings(view)),
        *_view_findings(*views, unseen_share(after_to_before)),
    ]
    return min(findings, key=lambda finding: finding.worth_analysing, default=None)


def blinding_fault(picture: Picture) -> Fault | None:
    """Why one picture shows nothing of the cabin, if it does not."""
    view = View("only", Surface(picture))
    for finding in _exposure_findings(view):
        if not finding.worth_analysing:
            return finding.fault
    return Fault.LENS_COVERED if (view.contrast > TEXTURED).mean() < LEAST_SHOWN else None


def _exposure_findings(view: "View") -> Iterator[Finding]:
    # Infrared views of a cabin at night have up to 70% of their pixels below level 16.
    near_black = view.share_below(20) > 0.95
    if near_black or view.share_below(14) > 0.82:
        yield Finding(Fault.TOO_DARK, f"the {view.name} photo is nearly black", not near_black)
    blown = 1 - view.share_below(248)
    if blown > 0.55:
        yield Finding(Fault.TOO_BRIGHT, f"the {view.name} photo is blown out", blown < 0.7)


def _view_findings(after: "View", before: "View", unseen: float) -> Iterator[Finding]:
    first, second = after.surface.evened, before.surface.evened
    spread = np.sqrt(_cell_means(first * first) * _cell_means(second * second) + 1e-6)
    agrees = _cell_means(first * second) / spread > AGREEING
    textured = (after.contrast > TEXTURED) & (before.contrast > TEXTURED)
    agreement = max(agrees.mean(), agrees[textured].sum() / max(textured.sum(), 12))

    # A blur keeps the cabin's broad light and dark, which a cover hides.
    same_shapes = (
        cv2.matchTemplate(after.brightness, before.brightness, cv2.TM_CCOEFF_NORMED).item() > 0.6
    )
    elsewhere = agreement <= 0.2 or unseen >= 0.3

    for view, other in ((after, before), (before, after)):
        covered = f"something covers the lens in the {view.name} photo"
        lost = ~agrees & (other.contrast > TEXTURED) & (view.contrast < 0.3 * other.contrast)
        shown = (view.contrast > TEXTURED).mean()
        only_blurred = same_shapes and view.sharpness < LEAST_SHARPNESS <= other.sharpness
        if (shown < LEAST_SHOWN or (shown < 0.2 and agreement < 0.3)) and not only_blurred:
            yield Finding(Fault.LENS_COVERED, covered)
        if view.sharpness < max(LEAST_SHARPNESS, 0.55 * other.sharpness):
            blurred = f"the {view.name} photo is badly blurred"
            yield Finding(Fault.BLURRED, blurred, view.sharpness >= LEAST_SHARPNESS)
        if lost.mean() > 0.33 and np.median(view.brightness[lost]) > 235:
            yield Finding(Fault.TOO_BRIGHT, f"much of the {view.name} photo is blown out", True)
        elif lost.mean() > 0.33 and not (elsewhere and shown > 0.7):
            # In the after photo, a large plain thing may be a coat.
            yield Finding(
                Fault.LENS_COVERED, covered, lost.mean() < (0.55 if view is after else 0.4)
            )

    if agreement < 0.3 or unseen > 0.15:
        moved = "the two photos do not show the same view"
        yield Finding(Fault.CAMERA_MOVED, moved, not elsewhere)


def _cell_means(plane: Plane) -> Plane:
    cells = (max(plane.shape[1] // CELL, 1), max(plane.shape[0] // CELL, 1))
    return cv2.resize(plane, cells, interpolation=cv2.INTER_AREA)


class View:
    """The measures of one photo."""

    def __init__(self, name: str, surface: Surface) -> None:
        self.name = name
        self.surface, self.levels = surface, surface.levels
        self.cumulative = cv2.calcHist([self.levels], [0], None, [256], [0, 256]).cumsum()
        self.cumulative /= self.levels.size
        self.contrast = _cell_means(np.abs(surface.texture))
        self.brightness = _cell_means(self.levels)

    def share_below(self, level: int) -> float:
        return float(self.cumulative[level - 1])

    @cached_property
    def sharpness(self) -> float:
        """How much of their steepness the strongest edges lose to a blur: 0 if already blurred."""
        crisp = cv2.GaussianBlur(self.levels.astype(np.float32), (3, 3), 0)
        soft = cv2.sepFilter2D(crisp, -1, _TWO_BOXES, _TWO_BOXES)
        # A jolt smears one direction alone, so the worst direction counts.
        kept = _steepness(soft).clip(min=0) / (_steepness(crisp).clip(min=0) + 1)
        return 1 - float(kept.max() ** 0.25)


def _steepness(plane: Plane) -> Array:
    """For each of eight directions, a sum of slopes in which the strongest edges count most."""
    plane = plane[::2, ::2]
    across = (plane[1:-1, 2:] - plane[1:-1, :-2]).ravel()
    down = (plane[2:, 1:-1] - plane[:-2, 1:-1]).ravel()
    # The sum of (across * cos + down * sin) ** 4, expanded, so that the directions share its terms.
    aa, ad, dd = across * across, across * down, down * down
    return np.asarray(_BINOMIALS @ [aa @ aa, aa @ ad, ad @ ad, ad @ dd, dd @ dd])
