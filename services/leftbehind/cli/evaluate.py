"""`leftbehind eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.class_options import IgnoreOption, MergeOption
from leftbehind.cli.compare import DetectorOption, ModelOption, SensitivityOption
from leftbehind.cli.segment import AmongOption, SegmentOptions, SizeOption, StitchOption, TileOption
from leftbehind.cli.train import PositiveOption, PropsOption, refuse_options
from leftbehind.models.catalogue import Design, Network, Task


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(
            help="Labelled pairs, or a materials folder to make test pairs from. "
            "For a model that labels single pictures, images/ and labels/, or COCO JSON. "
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
    among: AmongOption = None,
    ignore: IgnoreOption = None,
    merge: MergeOption = None,
    size: SizeOption = None,
    tile: TileOption = None,
    stitch: StitchOption = None,
) -> None:
    """Score a model, in percent. docs/training.md explains the folders and the figures."""
    task, options = (
        Design.named(model).task,
        SegmentOptions(size, tile, stitch, ignore, merge, among),
    )
    if task != Task.SEGMENT:
        asked = {f"--{name}": value for name, value in asdict(options).items()}
        refuse_options(asked, f"needs a --model that {Task.SEGMENT}")
    if task == Task.TRIGGER:
        from leftbehind.cli.evaluating_trigger import score_trigger

        given = {"--sensitivity": sensitivity, "--rides": rides, "--gallery": gallery}
        refuse_options(given, "is not for a trigger")
        score_trigger(folder, model, positive, props, curve, as_json)
        return

    refuse_options({"--positive": positive, "--props": props}, "needs a trigger as --model")
    if task == Task.SEGMENT:
        from leftbehind.cli.evaluating_segmenter import score_segmenter

        given = {"--sensitivity": sensitivity, "--rides": rides, "--curve": curve}
        refuse_options(given, f"is not for a model that {task}")
        guiding = None if detector == Network.YOLO and not among else detector
        score_segmenter(folder, model, guiding, options, gallery, as_json)
        return

    from leftbehind.cli.comparing import load_pipeline
    from leftbehind.cli.evaluating import cases_in, score

    pipeline = load_pipeline(model, detector, sensitivity)
    score(cases_in(folder, trials, rides), pipeline, gallery, curve, as_json)
