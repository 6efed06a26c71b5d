"""`leftbehind train`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.models.catalogue import Backbone, Design, Network

TRIGGER_PANEL = "For a trigger"
PositiveOption = Annotated[
    str | None,
    typer.Option(
        help="The folder of the class to catch.",
        show_default="the model's own, or the one beside 'empty'",
        rich_help_panel=TRIGGER_PANEL,
    ),
]
PropsOption = Annotated[
    Path | None,
    typer.Option(
        help="A folder of people/ and objects/ to paste into the photos.",
        rich_help_panel=TRIGGER_PANEL,
    ),
]


def refuse_options(given: Mapping[str, object], reason: str) -> None:
    if names := [name for name, value in given.items() if value is not None]:
        raise UsageError(f"{names[0]} {reason}")


def train(
    materials: Annotated[
        Path,
        typer.Argument(
            help="Photos of empty cabins, labelled pairs, or more: see docs/training.md. "
            "For a trigger, a folder that has a folder of photos for each of two classes."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the new model.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train, in all.")] = 30,
    start_from: Annotated[
        str | None,
        typer.Option(
            help="'default', 'trigger', a trained model's folder, 'imagenet' (downloads the "
            "encoders) or 'scratch'.",
            show_default="the shipped weights, or 'imagenet' for a design that has none and with "
            "--backbone",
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
    backbone: Annotated[
        Backbone | None,
        typer.Option(
            case_sensitive=False,
            help="The encoder.",
            show_default="that of the shipped trigger",
            rich_help_panel=TRIGGER_PANEL,
        ),
    ] = None,
    positive: PositiveOption = None,
    props: PropsOption = None,
    miss_cost: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            max=100,
            help="How many false positives are as bad as one miss.",
            show_default="that of --start-from for the same class, or 1",
            rich_help_panel=TRIGGER_PANEL,
        ),
    ] = None,
    centred: Annotated[
        bool,
        typer.Option(
            "--centred",
            help="Count the class only on the spot, and not at the frame's edge, as at a gate.",
            rich_help_panel=TRIGGER_PANEL,
        ),
    ] = False,
) -> None:
    """Fine-tune or train a model, on examples made up from your pictures.

    Uses a GPU where there is one. To go on after an interruption, give --start-from the same
    folder as --out.
    """
    require("train")
    from leftbehind.cli.training import Start, train_model
    from leftbehind.cli.training_trigger import TriggerOptions, train_trigger
    from leftbehind.training.materials import read_materials

    start = Start.of(start_from or ("imagenet" if backbone else None), design)
    if start.design == Design.TRIGGER:
        refuse_options({"--only": only or None}, "is not for a trigger, which is one network")
        options = TriggerOptions(backbone, positive, props, miss_cost, centred)
        train_trigger(materials, out, minutes * 60, start, options, seed)
    else:
        given = {
            "--backbone": backbone,
            "--positive": positive,
            "--props": props,
            "--miss-cost": miss_cost,
            "--centred": centred or None,
        }
        refuse_options(given, "needs --design trigger")
        train_model(partial(read_materials, materials), out, minutes * 60, start, only or [], seed)
    typer.echo(f"Trained. Use it with: --model {out}")
