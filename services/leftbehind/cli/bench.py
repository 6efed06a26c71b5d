"""`leftbehind bench`."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import ModelOption
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.extras import Extra, require
from leftbehind.cli.services import interrupt_on_signals
from leftbehind.cli.tables import AsJson, print_table
from leftbehind.names import BenchPart

_EXTRAS: dict[BenchPart, tuple[Extra, ...]] = {
    BenchPart.BASELINES: ("train",),
    BenchPart.TORCHSERVE: ("train", "torchserve"),
    BenchPart.SERVICES: ("serve",),
    BenchPart.GPU: ("gpu",),
}


def bench(
    parts: Annotated[
        list[BenchPart] | None,
        typer.Argument(case_sensitive=False, show_default="all that this machine can run"),
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(help="Your own photos, as for `compare --pairs`.", show_default="rendered"),
    ] = None,
    count: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="How many pairs each measurement takes.")
    ] = 600,
    model: ModelOption = "default",
    as_json: AsJson = False,
) -> None:
    """Measure what a pair costs, beside the thesis's ResNet-50 network.

    Exits with 0 whether or not the targets are met.
    """
    from leftbehind.bench.figures import BenchError
    from leftbehind.bench.run import figures, machine
    from leftbehind.bench.workload import workload_of
    from leftbehind.models.errors import ModelError, SlowPathWarning
    from leftbehind.pair_folders import FolderError

    skipped = {part: why for part in parts or BenchPart if (why := _obstacle(part, bool(parts)))}
    if parts and skipped:
        raise UsageError(next(iter(skipped.values())))
    chosen = [part for part in parts or BenchPart if part not in skipped]
    for part, why in skipped.items():
        typer.echo(f"skipping {part}: {why}", err=True)

    interrupt_on_signals()
    # Not TMPDIR: TorchServe's sockets go here, and their paths may have only 107 bytes.
    with tempfile.TemporaryDirectory(prefix="bench-", dir="/tmp") as scratch:
        try:
            workload = workload_of(pairs, Path(scratch))
        except (FolderError, BenchError) as error:
            raise UsageError(error) from error
        measured = []
        try:
            for figure in figures(chosen, workload, model, count):
                measured.append(figure)
                typer.echo(f"{figure.name}: {figure.value:.4g} {figure.unit}", err=True)
        except ModelError as error:
            raise UsageError(error) from error
        except (BenchError, SlowPathWarning) as error:
            raise CommandError(error) from error

    rows = [
        {
            "name": f.name,
            "value": round(f.value, 2),
            "unit": f.unit,
            "target": f.target,
            "met": f.is_met,
        }
        for f in measured
    ]
    if as_json:
        typer.echo(json.dumps({"machine": machine(), "figures": rows, "skipped": skipped}))
        return
    typer.echo("{cpu}, {cores} cores, {precision}\n".format(**machine()))
    words = {True: "met", False: "missed", None: ""}
    print_table(
        ["figure", "value", "unit", "target", "outcome"],
        ([f.name, f"{f.value:.4g}", f.unit, f.target or "", words[f.is_met]] for f in measured),
    )


def _obstacle(part: BenchPart, is_asked_for: bool) -> str | None:
    try:
        for extra in _EXTRAS.get(part, ()):
            require(extra)
    except UsageError as error:
        return str(error)
    if part == BenchPart.TORCHSERVE and not shutil.which("java"):
        return "TorchServe needs Java 17 on the PATH"
    if part == BenchPart.SERVICES and not any(map(shutil.which, ("redis-server", "valkey-server"))):
        return "the services need redis-server on the PATH"
    if part == BenchPart.GPU and not is_asked_for and not shutil.which("nvidia-smi"):
        return "there is no GPU"
    return None
