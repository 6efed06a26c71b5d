"""Scores a frame classifier on pictures whose class is known."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leftbehind.models.classifier import THRESHOLD, FrameClassifier
from leftbehind.training.class_folders import PhotoClass, read_picture
from leftbehind.vision.types import Array, Picture

# About what a camera's reader hands to the trigger.
FRAME_SIDE = 320


@dataclass(frozen=True)
class Answer:
    name: str
    positive: bool
    chance: float
    cpu_seconds: float

    @property
    def right(self) -> bool:
        return (self.chance >= THRESHOLD) == self.positive


def labelled_frames(
    negative: PhotoClass, positive: PhotoClass
) -> Iterator[tuple[str, bool, Picture]]:
    for each in (negative, positive):
        for path in each.files:
            yield str(path), each is positive, read_picture(path, FRAME_SIDE)


def answers_of(
    classifier: FrameClassifier, frames: Iterable[tuple[str, bool, Picture]]
) -> list[Answer]:
    """Each frame comes with its name, and whether it is of the positive class."""
    answers = []
    for name, positive, picture in frames:
        started = time.process_time()
        chance = classifier.chance(picture)
        answers.append(Answer(name, positive, chance, time.process_time() - started))
    return answers


def percent_right(answers: Sequence[Answer]) -> float:
    return 100 * sum(answer.right for answer in answers) / len(answers)


def roc(answers: Sequence[Answer]) -> tuple[Array, Array]:
    """The shares of negatives and of positives that pass each threshold, from the highest down."""
    thresholds = [np.inf, *sorted({answer.chance for answer in answers}, reverse=True)]
    negatives, positives = (
        np.sort([answer.chance for answer in answers if answer.positive == side])
        for side in (False, True)
    )
    return (
        1 - np.searchsorted(negatives, thresholds) / len(negatives),
        1 - np.searchsorted(positives, thresholds) / len(positives),
    )


def frame_figures(answers: Sequence[Answer], negative: str, positive: str) -> dict[str, Any]:
    """Shares are in percent. The confusion matrix is by true class, then by answer."""
    negatives, positives = ([a for a in answers if a.positive == side] for side in (False, True))
    caught, cleared = (sum(a.right for a in side) for side in (positives, negatives))
    missed, false = len(positives) - caught, len(negatives) - cleared
    false_rates, true_rates = roc(answers)
    return {
        "positive": positive,
        "frames": len(answers),
        "accuracy": percent_right(answers),
        "recall": percent_right(positives),
        "specificity": percent_right(negatives),
        "f1": 100 * 2 * caught / (2 * caught + missed + false),
        "auc": 100 * float(np.diff(false_rates) @ (true_rates[1:] + true_rates[:-1]) / 2),
        # The median, because the first frame of each shape also sets the runtime up.
        "cpu_ms": 1000 * float(np.median([answer.cpu_seconds for answer in answers])),
        "confusion": {
            negative: {negative: cleared, positive: false},
            positive: {negative: missed, positive: caught},
        },
        "wrong": [answer.name for answer in answers if not answer.right],
    }
