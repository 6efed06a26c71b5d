"""The work behind `leftbehind eval`, apart from its options so that `--help` stays quick."""

import json
from collections.abc import Sequence
from pathlib import Path

import typer

from leftbehind.cli.comparing import save_picture, with_progress, written
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.cli.tables import print_table
from leftbehind.evaluation.calibrating import bands_of
from leftbehind.evaluation.confusion import confusion_rows
from leftbehind.evaluation.gallery import GALLERY_CASES, gallery_of
from leftbehind.evaluation.run import (
    Figures,
    Outcome,
    confusion_in,
    figures_of,
    outcomes_of,
    pixel_figures_of,
    worst_of,
)
from leftbehind.evaluation.scoring import PIXEL_CLASSES
from leftbehind.pair_folders import FolderError, subfolders
from leftbehind.pipeline import Pipeline
from leftbehind.training.labelled import Case, find_cases, indexes_in
from leftbehind.vision.types import Array

CURVE = [step / 10 for step in range(11)]


def cases_in(folder: Path, trials: int, rides: int | None) -> list[Case]:
    try:
        if indexes_in(folder) and "cabins" not in subfolders(folder):
            if rides:
                raise UsageError(f"--rides needs materials, and {folder} holds labelled pairs")
            return find_cases(folder)
        require("train")
        from leftbehind.evaluation.ordinary_rides import ride_cases
        from leftbehind.evaluation.trials import trial_cases
        from leftbehind.training.materials import read_materials

        materials = read_materials(folder)
    except FolderError as error:
        raise UsageError(error) from error
    return ride_cases(materials, rides) if rides else trial_cases(materials, range(trials))


def score(
    cases: Sequence[Case],
    pipeline: Pipeline,
    gallery: Path | None,
    curve: Path | None,
    as_json: bool,
) -> None:
    if curve is not None:
        require("train")
    sensitivities = [pipeline.sensitivity, *(CURVE if curve else [])]
    try:
        running = outcomes_of(cases, pipeline, sensitivities)
        outcomes = list(with_progress(running, "Scoring", len(cases)))
    except FolderError as error:
        raise UsageError(error) from error
    figures, by_pixel = figures_of(outcomes), pixel_figures_of(outcomes)
    confusion = confusion_in(outcomes)
    if as_json:
        rows = {name: {**row, **by_pixel.get(name, {})} for name, row in figures.items()}
        counts = {"confusion": confusion.tolist()} if by_pixel else {}
        typer.echo(json.dumps({**rows, "all": {**rows["all"], **counts}}))
    else:
        typer.echo(table(figures))
        if by_pixel:
            typer.echo(f"\n{table(by_pixel)}")
            print_confusion(confusion, PIXEL_CLASSES)
    if gallery is not None:
        save_picture(gallery_of(worst_of(cases, outcomes, GALLERY_CASES), pipeline), gallery)
    if curve is not None:
        _save_curve(outcomes, curve)


def _save_curve(outcomes: Sequence[Outcome], path: Path) -> None:
    from leftbehind.evaluation.curves import plot

    points = {value: figures_of(outcomes, index)["all"] for index, value in enumerate(CURVE, 1)}
    with written(path):
        plot(points, bands_of([claim for outcome in outcomes for claim in outcome.claims]), path)


def print_confusion(confusion: Array, names: Sequence[str]) -> None:
    typer.echo("\nPercent of each true class's pixels, by the class that they were given:")
    print_table(["truth", *map(str, range(len(names)))], confusion_rows(confusion, names))


def table(figures: Figures) -> str:
    columns = list(figures["all"])
    width = max(map(len, figures)) + 1
    lines = [" " * width + "".join(f"{column:>{len(column) + 4}}" for column in columns)]
    for name, row in figures.items():
        cells = (f"{row[c]:.1f}" if c in row else "-" for c in columns)
        aligned = (cell.rjust(len(column) + 4) for cell, column in zip(cells, columns, strict=True))
        lines.append(name.ljust(width) + "".join(aligned))
    return "\n".join(lines)
