"""Runs a model over cases, on every core, and marks its results."""

import multiprocessing
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.evaluation.confusion import pixel_figures
from leftbehind.evaluation.scoring import (
    Claim,
    Marks,
    badness,
    claims,
    mark,
    mark_ride,
    pixel_confusion,
    summarise,
)
from leftbehind.folder_runs import LOCAL_WORKERS
from leftbehind.pair_folders import FolderError
from leftbehind.pipeline import Pipeline
from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.vision.types import Array, Size

Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Outcome:
    set_name: str
    # At each sensitivity.
    marks: list[Marks]
    # At the highest sensitivity.
    claims: list[Claim]
    # Of pixels, at the first sensitivity.
    confusion: Array


def outcomes_of(
    cases: Sequence[Case], pipeline: Pipeline, sensitivities: Sequence[float]
) -> Generator[Outcome, None, None]:
    """In the order of the cases. Closing the iterator drops those not yet begun."""
    if not cases:
        raise FolderError("there are no pairs to score")
    # Forked workers share the materials, which are far too large to send.
    workers = ProcessPoolExecutor(
        LOCAL_WORKERS,
        multiprocessing.get_context("fork"),
        _Worker.start,
        (cases, pipeline, sensitivities),
    )
    try:
        yield from workers.map(_Worker.run, range(len(cases)))
    finally:
        workers.shutdown(cancel_futures=True)


def figures_of(outcomes: Sequence[Outcome], index: int = 0) -> Figures:
    """At the sensitivity of this index."""
    return summarise((outcome.set_name, outcome.marks[index]) for outcome in outcomes)


def confusion_in(outcomes: Sequence[Outcome]) -> Array:
    return np.asarray(np.sum([outcome.confusion for outcome in outcomes], axis=0))


def pixel_figures_of(outcomes: Sequence[Outcome]) -> Figures:
    """For each set in which something was added, and last for "all". Empty if there is none."""
    names = dict.fromkeys(outcome.set_name for outcome in outcomes)
    sets = {name: confusion_in([o for o in outcomes if o.set_name == name]) for name in names}
    sets["all"] = confusion_in(outcomes)
    return {name: pixel_figures(counts) for name, counts in sets.items() if counts[1].any()}


def worst_of(cases: Sequence[Case], outcomes: Sequence[Outcome], count: int) -> list[Case]:
    ranked = sorted(range(len(cases)), key=lambda index: -badness(outcomes[index].marks[0]))
    return [cases[index] for index in ranked[:count]]


class _Worker:
    job: tuple[Sequence[Case], Pipeline, Sequence[float]]

    @classmethod
    def start(
        cls, cases: Sequence[Case], pipeline: Pipeline, sensitivities: Sequence[float]
    ) -> None:
        cv2.setNumThreads(0)
        cls.job = cases, pipeline, sensitivities

    @classmethod
    def run(cls, index: int) -> Outcome:
        cases, pipeline, sensitivities = cls.job
        case = cases[index]
        pairs = case.load()
        sweeps = [pipeline.sweep(pair.before, pair.after, sensitivities) for pair in pairs]
        for pair, (result, *_) in zip(pairs, sweeps, strict=True):
            if Size(result.width, result.height) != Size.of(pair.mask):
                cause = result.detail or "its mask is not the size of its after photo"
                raise FolderError(f"pair '{case.id}' of {case.set_name}: {cause}")
        highest = sensitivities.index(max(sensitivities))
        return Outcome(
            case.set_name,
            _marks(pairs, list(zip(*sweeps, strict=True))),
            [
                c
                for pair, sweep in zip(pairs, sweeps, strict=True)
                for c in claims(pair, sweep[highest])
            ],
            np.sum([pixel_confusion(p, s[0]) for p, s in zip(pairs, sweeps, strict=True)], axis=0),
        )


def _marks(pairs: Sequence[LabelledPair], results: list[tuple[PairResult, ...]]) -> list[Marks]:
    marks: list[Marks] = []
    for index, each in enumerate(results):
        earlier = results.index(each)
        if earlier < index:
            marks.append(marks[earlier])
        else:
            marks.append(mark(pairs[0], each[0]) if len(pairs) == 1 else mark_ride(pairs, each))
    return marks
