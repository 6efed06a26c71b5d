"""`leftbehind export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import ModelOption
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.models.catalogue import WATERSHED, Design, Task
from leftbehind.models.errors import ModelError


class Format(StrEnum):
    ALL = "all"
    ONNX = "onnx"
    TORCHSERVE = "torchserve"


def export(
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    model: ModelOption = "default",
    kind: Annotated[
        Format,
        typer.Option("--format", case_sensitive=False, help="TorchServe only compares pairs."),
    ] = Format.ALL,
    batch_size: Annotated[
        int, typer.Option(min=1, max=1024, help="The most pairs in one of TorchServe's batches.")
    ] = 8,
) -> None:
    """Write a model as ONNX files, and as an archive for TorchServe."""
    from leftbehind.models.packaging import write_archive, write_onnx

    if model == WATERSHED:
        raise UsageError(f"'{WATERSHED}' has no network to export")
    if kind == Format.ALL and Design.named(model).task != Task.COMPARE:
        kind = Format.ONNX
    written = []
    try:
        if kind != Format.TORCHSERVE:
            require("export")
            written += write_onnx(model, out)
        if kind != Format.ONNX:
            written += write_archive(model, out, batch_size)
    except (ModelError, OSError) as error:
        raise UsageError(error) from error
    typer.echo("\n".join(map(typer.format_filename, written)))
