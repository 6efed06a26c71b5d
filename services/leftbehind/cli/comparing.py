"""The work behind `leftbehind compare`, apart from its options so that `--help` stays quick."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import cv2
import typer
from PIL import Image
from rich.console import Console
from rich.progress import track

from leftbehind import results
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.folder_runs import (
    FAILURES,
    LOCAL_WORKERS,
    REMOTE_WORKERS,
    Comparer,
    compare_files,
    compare_pairs,
)
from leftbehind.models.errors import ModelError
from leftbehind.pair_folders import SIDES, FolderError, find_pairs
from leftbehind.v1.result_pb2 import (
    PairResult,
)
from leftbehind.vision.types import Array

if TYPE_CHECKING:
    from leftbehind.pipeline import Pipeline

T = TypeVar("T")
# File names are shown as they are, never read as markup.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def with_progress(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    quiet = not _console.is_terminal
    return track(steps, description, total, console=_console, transient=True, disable=quiet)


def load_pipeline(
    model: str, detector: str, sensitivity: float | None, compiled: bool = True
) -> "Pipeline":
    from leftbehind.pipeline import Pipeline

    # Pairs run side by side, which uses the cores better than splitting small pictures.
    cv2.setNumThreads(1)
    chosen = results.DEFAULT_SENSITIVITY if sensitivity is None else sensitivity
    try:
        return Pipeline(model, detector, sensitivity=chosen, compiled=compiled)
    except (ModelError, ValueError) as error:
        raise UsageError(error) from error


@contextmanager
def open_comparer(
    model: str, detector: str, sensitivity: float | None, server: str | None, compiled: bool
) -> Iterator[Comparer]:
    if server is None:
        yield load_pipeline(model, detector, sensitivity, compiled).compare
        return

    from leftbehind.cli.connecting import connected, patiently

    with connected(server) as client:
        yield patiently(client.compare)


def compare_one(
    comparer: Comparer,
    before: Path,
    after: Path,
    as_json: bool,
    mask: Path | None,
    overlay: Path | None,
) -> None:
    for target in filter(None, (mask, overlay)):
        if target.resolve() in (before.resolve(), after.resolve()):
            raise UsageError(f"{target} is one of the photos, and would be overwritten")
    result, after_bytes = compare_files(comparer, before, after)
    if result.reason in FAILURES:
        raise UsageError(result.detail)
    typer.echo(json.dumps(results.result_to_json(result)) if as_json else _describe(result))
    if mask is not None:
        save_picture(results.items_mask(result), mask)
    if overlay is not None:
        save_picture(results.overlay(after_bytes, result), overlay)


def compare_folder(comparer: Comparer, folder: Path, out: Path, remote: bool) -> None:
    if out.resolve().parent == folder.resolve() and out.resolve().name.lower() in SIDES:
        raise UsageError(f"{out} holds the photos, and the masks could overwrite them")
    try:
        pairs = find_pairs(folder)
        out.mkdir(parents=True, exist_ok=True)
    except (FolderError, OSError) as error:
        raise UsageError(error) from error

    verdicts: Counter[str] = Counter()
    failed = 0
    outcomes = compare_pairs(comparer, pairs, out, REMOTE_WORKERS if remote else LOCAL_WORKERS)
    try:
        for verdict, failure in with_progress(outcomes, "Comparing", len(pairs)):
            verdicts[verdict] += 1
            if failure:
                failed += 1
                _console.print(f"error: {failure}")
    except OSError as error:
        raise CommandError(error) from error
    finally:
        outcomes.close()
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    typer.echo(f"{len(pairs)} {'pair' if len(pairs) == 1 else 'pairs'}: {counts}")
    if failed:
        raise UsageError(f"{failed} of {len(pairs)} pairs could not be compared")


def _describe(result: PairResult) -> str:
    verdict = results.verdict_name(result.verdict)
    lines = [f"{verdict}: {result.detail}" if result.detail else verdict]
    for note, items in (
        ("", result.items),
        ("moved: ", result.moved),
        ("removed: ", result.removed),
    ):
        lines += [
            f"  {note}{item.label} ({item.confidence:.0%}) at {list(results.box_of(item))}"
            for item in items
        ]
    return "\n".join(lines)


def save_picture(pixels: Array, path: Path) -> None:
    with written(path):
        Image.fromarray(pixels).save(path, quality=90)


@contextmanager
def written(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(f"{path} cannot be written: {error}") from error
