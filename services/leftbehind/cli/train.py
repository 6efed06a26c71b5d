"""`leftbehind train`."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.extras import require
from leftbehind.models.catalogue import Design, Network


def train(
    materials: Annotated[
        Path,
        typer.Argument(
            help="Photos of empty cabins, labelled pairs, or more: see docs/training.md."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the new model.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train, in all.")] = 30,
    start_from: Annotated[
        str | None,
        typer.Option(
            help="'default', a trained model's folder, 'imagenet' (downloads the encoders) or "
            "'scratch'.",
            show_default="the shipped weights, or 'imagenet' for a design that has none",
        ),
    ] = None,
    design: Annotated[
        Design | None,
        typer.Option(
            case_sensitive=False, help="The kind of model.", show_default="that of --start-from"
        ),
    ] = None,
    only: Annotated[
        list[Network] | None,
        typer.Option(case_sensitive=False, help="Train this network and copy the others."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Picks the made-up pairs.")] = 0,
) -> None:
    """Fine-tune or train a model, on pairs made up from your pictures.

    Uses a GPU where there is one. To go on after an interruption, give --start-from the same
    folder as --out.
    """
    require("train")
    from leftbehind.cli.training import Start, train_model

    train_model(materials, out, minutes * 60, Start.of(start_from, design), only or [], seed)
