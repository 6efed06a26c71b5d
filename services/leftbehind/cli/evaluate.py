"""`leftbehind eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cli.compare import DetectorOption, ModelOption
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require

if TYPE_CHECKING:
    from leftbehind.training.labelled import Case


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(help="Labelled pairs, or a materials folder to make test pairs from."),
    ],
    model: ModelOption = "default",
    detector: DetectorOption = "yolo",
    trials: Annotated[
        int, typer.Option(min=1, help="With materials: how many pairs to make of each kind.")
    ] = 100,
    gallery: Annotated[
        Path | None, typer.Option(help="Save a picture of the worst cases here.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Score a model, in percent. docs/model.md explains the folders and the figures."""
    from leftbehind.cli.comparing import open_comparer, save_picture, with_progress
    from leftbehind.pair_folders import FolderError
    from leftbehind.training.evaluation import evaluate

    try:
        with open_comparer(model, detector, server=None) as comparer:
            cases = _cases(folder, trials)
            evaluation = evaluate(with_progress(cases, "Scoring", len(cases)), comparer)
    except FolderError as error:
        raise UsageError(error) from error
    typer.echo(json.dumps(evaluation.figures) if as_json else _table(evaluation.figures))
    if gallery is not None:
        save_picture(evaluation.gallery, gallery)


def _cases(folder: Path, trials: int) -> list["Case"]:
    from leftbehind.training.labelled import find_cases

    if not (folder / "cabins").is_dir():
        return find_cases(folder)
    require("train")
    from leftbehind.training.materials import read_materials
    from leftbehind.training.trials import trial_cases

    return trial_cases(read_materials(folder), trials)


def _table(figures: dict[str, dict[str, float]]) -> str:
    columns = list(figures["all"])
    width = max(map(len, figures)) + 1
    lines = [" " * width + "".join(f"{column:>{len(column) + 4}}" for column in columns)]
    for name, row in figures.items():
        cells = (f"{row[c]:.1f}" if c in row else "-" for c in columns)
        aligned = (cell.rjust(len(column) + 4) for cell, column in zip(cells, columns, strict=True))
        lines.append(name.ljust(width) + "".join(aligned))
    return "\n".join(lines)
