"""A camera that is knocked during a ride, with and without alignment by convnet features."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from leftbehind.evaluation.run import figures_of, outcomes_of
from leftbehind.evaluation.staging import SIZE, dice_for
from leftbehind.evaluation.trials import trial_cases
from leftbehind.pipeline import Pipeline
from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.training.materials import read_materials
from leftbehind.vision.photos import decode, encode_jpeg
from tools.compare_methods.runs import markdown

TRIALS = 200
KINDS = "any-item", "shadows"
FIGURES = "alerted", "missed", "iou", "false_alarm", "cleared"
# Both photos show the middle of a picture, so that the turned one has real cabin at its edges.
ZOOM = 1.3


def knocks_table(materials: Path) -> str:
    trials = trial_cases(read_materials(materials / "held-out"), range(TRIALS), KINDS)
    cases = [replace(case, load=partial(_knocked, case, case.load)) for case in trials]
    pipeline, rows = Pipeline(), []
    for name, setting in (
        ("tracking alone", mock.patch("leftbehind.preprocess.stage.matched", return_value=None)),
        ("with convnet features", nullcontext()),
    ):
        with setting:
            figures = figures_of(list(outcomes_of(cases, pipeline, [pipeline.sensitivity])))
        rows.append([name, *map(figures["all"].get, FIGURES)])
    return markdown(["alignment", *FIGURES], rows)


def _knocked(case: Case, load: Callable[[], list[LabelledPair]]) -> list[LabelledPair]:
    """The before photo is turned by 6 to 20 degrees, and shifted by up to a tenth."""
    (pair,), dice = load(), dice_for(f"knock {case.set_name}", int(case.id))
    middle = SIZE.width / 2, 0.65 * SIZE.height
    steady = cv2.getRotationMatrix2D(middle, 0, ZOOM)
    knock = cv2.getRotationMatrix2D(middle, dice.choice([-1, 1]) * dice.uniform(6, 20), ZOOM)
    knock[:, 2] += dice.arrays.uniform(-0.1, 0.1, 2) * SIZE
    before, after = (
        encode_jpeg(cv2.warpAffine(decode(photo), view, SIZE, borderMode=cv2.BORDER_REFLECT))
        for photo, view in ((pair.before, knock), (pair.after, steady))
    )
    mask = cv2.warpAffine(pair.mask, steady, SIZE, flags=cv2.INTER_NEAREST)
    # An item that the zoom has taken out of the picture is none.
    kind = pair.kind if np.any(mask) else "unchanged"
    return [LabelledPair(before, after, kind, mask)]
