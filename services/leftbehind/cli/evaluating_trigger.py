"""The work behind `leftbehind eval` for a trigger."""

import json
from pathlib import Path
from typing import Any

import cv2
import typer

from leftbehind.cli.comparing import with_progress, written
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.cli.tables import print_table
from leftbehind.evaluation.frames import Answer, answers_of, frame_figures, labelled_frames, roc
from leftbehind.evaluation.pasted_frames import pasted_figures
from leftbehind.models.classifier import FrameClassifier
from leftbehind.models.errors import ModelError
from leftbehind.pair_folders import FolderError
from leftbehind.training.class_folders import find_classes
from leftbehind.training.materials import read_classes


def score_trigger(
    folder: Path,
    model: str,
    positive: str | None,
    props: Path | None,
    curve: Path | None,
    as_json: bool,
) -> None:
    if curve is not None:
        require("train")
    cv2.setNumThreads(1)
    try:
        classifier = FrameClassifier(model)
        classes = find_classes(folder, positive, classifier.spec)
        total = sum(len(each.files) for each in classes)
        answers = answers_of(classifier, with_progress(labelled_frames(*classes), "Scoring", total))
        figures = frame_figures(answers, *(each.name for each in classes))
        if props is not None:
            figures |= pasted_figures(classifier, read_classes(*classes, props))
    except (FolderError, ModelError) as error:
        raise UsageError(error) from error
    if figures["positive"] != classifier.spec.positive:
        typer.echo(
            f"The model was trained to catch '{classifier.spec.positive}', "
            f"and is scored on '{figures['positive']}'.",
            err=True,
        )
    if as_json:
        typer.echo(json.dumps(figures))
    else:
        _print(figures)
    if curve is not None:
        _save_curve(answers, f"{Path(model).name}, AUC {figures['auc']:.2f}%", curve)


def _print(figures: dict[str, Any]) -> None:
    numbers = {name: f"{value:.2f}" for name, value in figures.items() if isinstance(value, float)}
    print_table(["frames", *numbers], [[figures["frames"], *numbers.values()]])
    typer.echo()
    confusion = figures["confusion"]
    print_table(
        ["really", *(f"called {name}" for name in confusion)],
        ([name, *row.values()] for name, row in confusion.items()),
    )


def _save_curve(answers: list[Answer], label: str, path: Path) -> None:
    from leftbehind.evaluation.curves import plot_roc

    with written(path):
        plot_roc({label: roc(answers)}, path)
