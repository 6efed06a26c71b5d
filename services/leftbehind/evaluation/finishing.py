"""The last steps of training: a calibration, and a check that the model sees items at all."""

import time
from contextlib import closing
from pathlib import Path

from leftbehind.evaluation.calibrating import refitted
from leftbehind.evaluation.run import figures_of, outcomes_of
from leftbehind.evaluation.scoring import Claim
from leftbehind.evaluation.trials import ITEMS, NOT_ITEMS, trial_cases
from leftbehind.models.calibration import Calibration
from leftbehind.pipeline import Pipeline
from leftbehind.training.materials import Materials

# Below zero, where `eval` never draws.
CALIBRATION_TRIALS, CHECK_TRIALS = range(-300, -10), range(-10, 0)


def calibrate(model: Path, pipeline: Pipeline, materials: Materials, seconds: float) -> None:
    """Refits the calibration on as many made-up pairs as there is time for."""
    deadline = time.monotonic() + seconds
    # A move that goes unrecognised is a real thing, and says nothing of the two looks.
    names = [name for name in NOT_ITEMS | ITEMS if "moved" not in name]
    cases = trial_cases(materials, CALIBRATION_TRIALS, names)
    claims: list[Claim] = []
    with closing(outcomes_of(cases, pipeline, [1.0])) as outcomes:
        for outcome in outcomes:
            claims += outcome.claims
            if time.monotonic() > deadline:
                break
    refitted(Calibration.load(model), claims).save(model)


def percent_missed(pipeline: Pipeline, materials: Materials) -> float:
    """Of a few plain items, how many the model calls clear."""
    cases = trial_cases(materials, CHECK_TRIALS, ["any-item"])
    return figures_of(list(outcomes_of(cases, pipeline, [pipeline.sensitivity])))["all"]["missed"]
