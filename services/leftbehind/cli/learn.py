"""`leftbehind examples` and `leftbehind learn`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import SensitivityOption
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.extras import require
from leftbehind.cli.tables import AsJson, Server


def examples(
    out: Annotated[Path, typer.Argument(help="A new folder.")],
    most: Annotated[int, typer.Option(min=1, help="The most pairs, the newest first.")] = 3000,
    server: Server = None,
) -> None:
    """Save what staff confirmed, dismissed and reported, and the sample of clear rides."""
    from leftbehind.cli.comparing import written
    from leftbehind.cli.connecting import connected
    from leftbehind.training.example_sets import DAMAGED, write_set

    with connected(server) as client, written(out):
        counts = write_set(out, islice(client.examples(), most))
    if damaged := counts.pop(DAMAGED, 0):
        typer.echo(f"left out {damaged} pairs with a damaged photo", err=True)
    if not counts:
        raise CommandError(
            "there are no examples yet: no case that still has its photos is decided"
        )
    kinds = ", ".join(f"{count} {source}" for source, count in sorted(counts.items()))
    typer.echo(f"saved {counts.total()} pairs in {out}: {kinds}")


def learn(
    folder: Annotated[Path, typer.Argument(help="A set that `leftbehind examples` wrote.")],
    out: Annotated[Path, typer.Option(help="The folder for the new model.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train.")] = 30,
    model: Annotated[
        str, typer.Option(help="The model in service: 'default', or a trained model's folder.")
    ] = "default",
    keep_aside: Annotated[
        list[str] | None,
        typer.Option(metavar="VEHICLE", help="Score on this one.", show_default="a fifth of them"),
    ] = None,
    sensitivity: SensitivityOption = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Picks the made-up pairs.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Fine-tune on a fleet's examples, and score old against new on vehicles that are kept aside.

    After an interruption, the same command goes on from the last checkpoint.
    """
    require("train")
    from leftbehind.cli.learning import Course, learn_from
    from leftbehind.pair_folders import FolderError

    try:
        report = learn_from(folder, out, Course(model, minutes * 60, seed, sensitivity), keep_aside)
    except FolderError as error:
        raise UsageError(error) from error
    typer.echo(report.as_json() if as_json else report.as_text(out))
