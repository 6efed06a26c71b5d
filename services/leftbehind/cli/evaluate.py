"""`leftbehind eval`."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import DetectorOption, ModelOption, SensitivityOption


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(help="Labelled pairs, or a materials folder to make test pairs from."),
    ],
    model: ModelOption = "default",
    detector: DetectorOption = "yolo",
    sensitivity: SensitivityOption = None,
    trials: Annotated[
        int,
        typer.Option(
            min=1, max=100_000, help="With materials: how many pairs to make of each kind."
        ),
    ] = 100,
    rides: Annotated[
        int | None,
        typer.Option(min=1, max=1_000_000, help="With materials: make ordinary rides instead."),
    ] = None,
    gallery: Annotated[
        Path | None, typer.Option(help="Save a picture of the worst cases here.")
    ] = None,
    curve: Annotated[
        Path | None, typer.Option(help="Save a plot of sensitivity and calibration here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a model, in percent. docs/training.md explains the folders and the figures."""
    from leftbehind.cli.comparing import load_pipeline
    from leftbehind.cli.evaluating import cases_in, score

    pipeline = load_pipeline(model, detector, sensitivity)
    score(cases_in(folder, trials, rides), pipeline, gallery, curve, as_json)
