"""The work behind `leftbehind eval`, apart from its options so that `--help` stays quick."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import typer

from leftbehind.cli.comparing import save_picture, with_progress
from leftbehind.cli.errors import UsageError
from leftbehind.cli.extras import require
from leftbehind.evaluation.calibrating import bands_of
from leftbehind.evaluation.gallery import GALLERY_CASES, gallery_of
from leftbehind.evaluation.run import Figures, Outcome, figures_of, outcomes_of, worst_of
from leftbehind.pair_folders import FolderError, subfolders
from leftbehind.pipeline import Pipeline
from leftbehind.training.labelled import Case, find_cases, indexes_in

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
    figures = figures_of(outcomes)
    typer.echo(json.dumps(figures) if as_json else table(figures))
    if gallery is not None:
        save_picture(gallery_of(worst_of(cases, outcomes, GALLERY_CASES), pipeline), gallery)
    if curve is not None:
        _save_curve(outcomes, curve)


def _save_curve(outcomes: Sequence[Outcome], path: Path) -> None:
    from leftbehind.evaluation.curves import plot

    points = {value: figures_of(outcomes, index)["all"] for index, value in enumerate(CURVE, 1)}
    with written(path):
        plot(points, bands_of([claim for outcome in outcomes for claim in outcome.claims]), path)


@contextmanager
def written(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} cannot be written: {error}") from error


def table(figures: Figures) -> str:
    columns = list(figures["all"])
    width = max(map(len, figures)) + 1
    lines = [" " * width + "".join(f"{column:>{len(column) + 4}}" for column in columns)]
    for name, row in figures.items():
        cells = (f"{row[c]:.1f}" if c in row else "-" for c in columns)
        aligned = (cell.rjust(len(column) + 4) for cell, column in zip(cells, columns, strict=True))
        lines.append(name.ljust(width) + "".join(aligned))
    return "\n".join(lines)
