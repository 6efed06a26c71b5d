"""`leftbehind train`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.class_options import SEGMENTER_PANEL, IgnoreOption, MergeOption
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.models.catalogue import DESIGNS, SHIPPED_DESIGNS, Backbone, Design, Network, Task
from leftbehind.names import Loss, Optimiser, Schedule

USUAL_MINUTES = 30
TUNING_PANEL, TRIGGER_PANEL = "Tuning", "For a trigger"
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
            "For a model that labels single pictures, images/ and labels/, or COCO JSON. "
            "For a trigger, a folder that has a folder of photos for each of two classes."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the new model.")],
    minutes: Annotated[
        float | None,
        typer.Option(
            min=0.01, max=10**6, help="How long to train, in all.", show_default=str(USUAL_MINUTES)
        ),
    ] = None,
    examples: Annotated[
        int | None, typer.Option(min=1, help="Train on this many pairs or crops instead.")
    ] = None,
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
        str | None,
        typer.Option(
            help="The kind of model: a name from `leftbehind models`.",
            show_default="that of --start-from",
        ),
    ] = None,
    only: Annotated[
        list[Network] | None,
        typer.Option(
            case_sensitive=False, metavar="NETWORK", help="Train this network and copy the others."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Picks the examples.")] = 0,
    backbone: Annotated[
        Backbone | None,
        typer.Option(
            case_sensitive=False,
            help="The encoder.",
            show_default="resnet50, or that of the shipped trigger",
        ),
    ] = None,
    loss: Annotated[
        Loss | None,
        typer.Option(
            case_sensitive=False, show_default="the design's own", rich_help_panel=TUNING_PANEL
        ),
    ] = None,
    optimiser: Annotated[
        Optimiser, typer.Option(case_sensitive=False, rich_help_panel=TUNING_PANEL)
    ] = Optimiser.ADAMW,
    schedule: Annotated[
        Schedule,
        typer.Option(
            case_sensitive=False, help="How the learning rate falls.", rich_help_panel=TUNING_PANEL
        ),
    ] = Schedule.LINEAR,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            min=1e-9,
            max=10,
            help="At its peak. A pretrained encoder gets a part of it.",
            show_default="by design and optimiser",
            rich_help_panel=TUNING_PANEL,
        ),
    ] = None,
    batch_size: Annotated[
        int | None,
        typer.Option(
            min=2,
            max=4096,
            help="For each process of torchrun.",
            show_default="by design and device",
            rich_help_panel=TUNING_PANEL,
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=256,
            help="Processes that make examples.",
            show_default="with a GPU, all but two cores",
            rich_help_panel=TUNING_PANEL,
        ),
    ] = None,
    save_every: Annotated[
        float,
        typer.Option(
            min=0, metavar="SECONDS", help="Between checkpoints.", rich_help_panel=TUNING_PANEL
        ),
    ] = 120,
    epochs: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            max=10**6,
            help="Train on the pictures' pixels this many times instead.",
            rich_help_panel=SEGMENTER_PANEL,
        ),
    ] = None,
    size: Annotated[
        int | None,
        typer.Option(
            min=64,
            help="Shrink pictures to this long side.",
            show_default="their usual one, up to 1024",
            rich_help_panel=SEGMENTER_PANEL,
        ),
    ] = None,
    patches: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=4096,
            help="For 'recurrent': how many to take from each crop, or 0 to learn from all of it.",
            show_default="64",
            rich_help_panel=SEGMENTER_PANEL,
        ),
    ] = None,
    ignore: IgnoreOption = None,
    merge: MergeOption = None,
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

    Uses a GPU where there is one, and several through torchrun. After an interruption, run the
    same command again.
    """
    if sum(each is not None for each in (minutes, examples, epochs)) > 1:
        raise UsageError("give only one of --minutes, --examples and --epochs")
    if design is not None and design.lower() not in DESIGNS:
        raise UsageError(f"no design '{design}': give one of {', '.join(DESIGNS)}")
    require("train")
    from leftbehind.cli.training import train_model
    from leftbehind.cli.training_run import Run, Start
    from leftbehind.cli.training_segmenter import SegmenterOptions, train_segmenter
    from leftbehind.cli.training_trigger import TriggerOptions, train_trigger
    from leftbehind.training.materials import read_materials
    from leftbehind.training.plan import Budget, Plan, Tuning

    wanted = DESIGNS[design.lower()] if design else None
    start = Start.of(start_from or ("imagenet" if backbone else None), wanted)
    own_options: dict[Task, dict[str, object]] = {
        Task.COMPARE: {"--only": only or None},
        Task.SEGMENT: {"--epochs": epochs, "--size": size, "--ignore": ignore, "--merge": merge},
        Task.TRIGGER: {
            "--positive": positive,
            "--props": props,
            "--miss-cost": miss_cost,
            "--centred": centred or None,
        },
    }
    for task, given in own_options.items():
        if task != start.design.task:
            hint = "--design trigger" if task == Task.TRIGGER else f"a design that {task}"
            refuse_options(given, f"needs {hint}")
    if start.design.name != Network.RECURRENT:
        refuse_options({"--patches": patches}, f"needs --design {Network.RECURRENT}")
    _check_choices(start.design, backbone, loss, batch_size)

    budget = Budget(examples=examples) if examples else Budget(60 * (minutes or USUAL_MINUTES))
    tuning = Tuning(optimiser, schedule, loss, learning_rate, batch_size, seed, patches)
    chosen = {"data": materials.resolve(), "budget": budget, "tuning": tuning, "backbone": backbone}
    settings = {
        name: str(value) for name, value in (chosen | own_options[start.design.task]).items()
    }
    run = Run(out, start, Plan(budget, tuning, workers, save_every), settings)
    if run.was_interrupted:
        typer.echo(f"Going on from the checkpoints in {out}", err=True)
    run = run.checked()
    if start.design.task == Task.TRIGGER:
        options = TriggerOptions(backbone, positive, props, miss_cost, centred)
        has_finished = train_trigger(materials, run, options)
    elif start.design.task == Task.SEGMENT:
        labelling = SegmenterOptions(backbone, ignore, merge, size, epochs)
        has_finished = train_segmenter(materials, run, labelling)
    else:
        has_finished = train_model(partial(read_materials, materials), run, only or [], backbone)
    if has_finished:
        typer.echo(f"Trained. Use it with: --model {out}")


def _check_choices(
    design: Design, backbone: Backbone | None, loss: Loss | None, batch_size: int | None
) -> None:
    if backbone and backbone not in design.backbones:
        choices = ", ".join(design.backbones) or "no other encoder than its own"
        raise UsageError(f"--backbone {backbone} does not fit: '{design.name}' takes {choices}")
    if design.task == Task.TRIGGER:
        refuse_options({"--loss": loss}, "is not for a trigger, which has one of its own")
    if design.task == Task.COMPARE and loss == Loss.BALANCED:
        raise UsageError(f"--loss {loss} needs a design that {Task.SEGMENT}")
    # The camera that lights a trigger's frames and the detector's pictures takes them in twos.
    if design.name in SHIPPED_DESIGNS and batch_size and batch_size % 4:
        raise UsageError(f"--batch-size must be a multiple of 4 for '{design.name}'")
