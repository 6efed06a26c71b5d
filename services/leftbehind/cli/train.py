"""`leftbehind train`."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.extras import require
from leftbehind.models.catalogue import Network


def train(
    materials: Annotated[
        Path, typer.Argument(help="A folder with cabins/ and objects/; see docs/model.md.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the new model.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train, in all.")] = 30,
    start_from: Annotated[
        str,
        typer.Option(
            help="'default', a trained model's folder, 'imagenet' (downloads the encoders) or "
            "'scratch'."
        ),
    ] = "default",
    only: Annotated[
        list[Network] | None,
        typer.Option(case_sensitive=False, help="Train this network and copy the others."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Picks the made-up pairs.")] = 0,
) -> None:
    """Train a model on pairs made up from photos of empty cabins and cut-outs of objects.

    Uses a GPU where there is one. To go on after an interruption, give --start-from the same
    folder as --out.
    """
    require("train")
    from leftbehind.cli.training import train_model

    train_model(materials, out, minutes * 60, start_from, only or list(Network), seed)
