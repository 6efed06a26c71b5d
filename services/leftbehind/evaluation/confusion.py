"""A confusion matrix of pixels, and the figures that the segmentation papers read off it."""

from collections.abc import Sequence

import numpy as np

from leftbehind.vision.classes import IGNORED
from leftbehind.vision.types import Array, Plane

PIXEL_FIGURES = ("pixel_accuracy", "class_accuracy", "miou", "dice")


def confusion_of(truth: Plane, answer: Plane, classes: int) -> Array:
    """A row for each true class, and a column for each answer."""
    pairs = (truth.astype(np.uint16) * classes + answer)[truth != IGNORED]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def class_figures(confusion: Array) -> dict[str, Array]:
    """In percent. NaN for a class that is neither there nor, for IoU and Dice, answered."""
    right, there, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": 100 * right / there,
            "iou": 100 * right / (there + answered - right),
            "dice": 200 * right / (there + answered),
        }


def pixel_figures(confusion: Array) -> dict[str, float]:
    """In percent, over all the pixels together. None if no pixel counts."""
    if not confusion.any():
        return {}
    means = (float(np.nanmean(each)) for each in class_figures(confusion).values())
    accuracy = float(100 * confusion.trace() / confusion.sum())
    return dict(zip(PIXEL_FIGURES, (accuracy, *means), strict=True))


def confusion_rows(confusion: Array, names: Sequence[str]) -> list[list[str]]:
    """A numbered row for each true class, with the percent of it that each answer got."""
    shares = 100 * confusion / confusion.sum(axis=1, keepdims=True).clip(min=1)
    return [
        [f"{number} {name}", *(f"{share:.1f}" for share in row)]
        for number, (name, row) in enumerate(zip(names, shares, strict=True))
    ]
