"""`leftbehind eval`."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import DetectorOption, ModelOption, SensitivityOption
from leftbehind.cli.train import PositiveOption, PropsOption, refuse_options
from leftbehind.models.catalogue import Design, Task


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="Labelled pairs, or a materials folder to make test pairs from. "
            "For a trigger, a folder that has a folder of photos for each of two classes."
        ),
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
        Path | None,
        typer.Option(help="Save a plot of sensitivity and calibration, or a trigger's ROC, here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    positive: PositiveOption = None,
    props: PropsOption = None,
) -> None:
    """Score a model, in percent. docs/training.md explains the folders and the figures."""
    if Design.named(model).task == Task.TRIGGER:
        from leftbehind.cli.evaluating_trigger import score_trigger

        given = {"--sensitivity": sensitivity, "--rides": rides, "--gallery": gallery}
        refuse_options(given, "is not for a trigger")
        score_trigger(folder, model, positive, props, curve, as_json)
        return

    refuse_options({"--positive": positive, "--props": props}, "needs a trigger as --model")
    from leftbehind.cli.comparing import load_pipeline
    from leftbehind.cli.evaluating import cases_in, score

    pipeline = load_pipeline(model, detector, sensitivity)
    score(cases_in(folder, trials, rides), pipeline, gallery, curve, as_json)
