"""Shows cases: before, after with the model's result, and the truth."""

from collections.abc import Sequence

import numpy as np

from leftbehind.evaluation.scoring import badness, mark
from leftbehind.pipeline import Pipeline
from leftbehind.results import overlay
from leftbehind.training.labelled import Case
from leftbehind.training.masks import ADDED
from leftbehind.vision.overlay import draw_overlay
from leftbehind.vision.photos import decode, resize
from leftbehind.vision.types import Picture, Size

GALLERY_CASES = 16
TILE = Size(320, 240)


def gallery_of(cases: Sequence[Case], pipeline: Pipeline) -> Picture:
    return side_by_side([_strip(case, pipeline) for case in cases])


def side_by_side(strips: list[Picture]) -> Picture:
    """In two columns."""
    strips = strips + [np.zeros_like(strips[0])] * (len(strips) % 2)
    return np.vstack([np.hstack(strips[index : index + 2]) for index in range(0, len(strips), 2)])


def _strip(case: Case, pipeline: Pipeline) -> Picture:
    views = ((pair, pipeline.compare(pair.before, pair.after)) for pair in case.load())
    pair, result = max(views, key=lambda view: badness(mark(*view)))
    before = draw_overlay(resize(decode(pair.before), TILE), [], f"{case.set_name}/{case.id}")
    truth = decode(pair.after) // np.where(pair.mask == ADDED, 1, 4).astype(np.uint8)[..., None]
    truth = draw_overlay(resize(truth, TILE), [], f"truth: {pair.kind}")
    return np.hstack([before, resize(overlay(pair.after, result), TILE), truth])
