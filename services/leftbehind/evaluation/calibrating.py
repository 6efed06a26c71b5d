"""Measures and mends how well confidence matches the share of reported things that are true."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from leftbehind.evaluation.scoring import Claim
from leftbehind.models.calibration import Calibration, log_odds

BAND_EDGES = (0, 0.5, 0.7, 0.85, 0.95, 0.99, 1.01)
# The old calibration counts for about this many claims, so that a few cannot swing it.
PRIOR_WEIGHT = 10


class Band(NamedTuple):
    claims: int
    confidence: float
    share_true: float


def bands_of(claims: Sequence[Claim]) -> list[Band]:
    numbers = np.digitize([claim.confidence for claim in claims], BAND_EDGES)
    groups = [
        [c for c, n in zip(claims, numbers, strict=True) if n == b] for b in np.unique(numbers)
    ]
    return [Band(len(group), *map(fmean, zip(*group, strict=True))) for group in groups]


def refitted(old: Calibration, claims: Sequence[Claim]) -> Calibration:
    """Logistic regression, by Newton's method, on claims that were made under `old`."""
    odds = [log_odds(min(max(claim.confidence, 1e-6), 1 - 1e-6)) for claim in claims]
    inputs = np.column_stack([odds, np.ones(len(odds))])
    truths = np.array([claim.true for claim in claims])
    unchanged, prior = np.array([1.0, 0]), np.diag([4.0, 0.25]) * PRIOR_WEIGHT
    fit = unchanged.copy()
    for _ in range(50):
        chances = 0.5 + 0.5 * np.tanh(inputs @ fit / 2)
        gradient = inputs.T @ (chances - truths) + prior @ (fit - unchanged)
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + prior
        fit -= np.linalg.solve(curvature, gradient).clip(-0.2, 0.2)
    slope, offset = max(float(fit[0]), 0.1), float(fit[1])
    return Calibration(round(slope * old.slope, 4), round(slope * old.offset + offset, 4))
