"""The work behind `leftbehind compare`, apart from its options so that `--help` stays quick."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import cv2
import typer
from PIL import Image
from rich.console import Console
from rich.progress import track

from leftbehind import results
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.models.errors import ModelError
from leftbehind.pair_folders import SIDES, FolderError, PairFiles, find_pairs, read_photo
from leftbehind.v1.result_pb2 import (
    REASON_ANALYSIS_FAILED,
    REASON_PHOTO_DAMAGED,
    REASON_PHOTO_MISSING,
    PairResult,
)
from leftbehind.vision.photos import PhotoError, check_photo
from leftbehind.vision.types import Array

if TYPE_CHECKING:
    from leftbehind.pipeline import Pipeline

Comparer = Callable[[bytes, bytes], PairResult]
# Enough to keep every service busy and to give the network batches.
PAIRS_IN_FLIGHT = 8
FAILURES = (REASON_PHOTO_DAMAGED, REASON_PHOTO_MISSING, REASON_ANALYSIS_FAILED)
T = TypeVar("T")
# File names are shown as they are, never read as markup.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def with_progress(steps: Iterable[T], description: str, total: int) -> Iterable[T]:
    quiet = not _console.is_terminal
    return track(steps, description, total, console=_console, transient=True, disable=quiet)


def load_pipeline(model: str, detector: str, sensitivity: float | None) -> "Pipeline":
    from leftbehind.pipeline import Pipeline

    # Pairs run side by side, which uses the cores better than splitting small pictures.
    cv2.setNumThreads(1)
    chosen = results.DEFAULT_SENSITIVITY if sensitivity is None else sensitivity
    try:
        return Pipeline(model, detector, sensitivity=chosen)
    except (ModelError, ValueError) as error:
        raise UsageError(error) from error


@contextmanager
def open_comparer(
    model: str, detector: str, sensitivity: float | None, server: str | None
) -> Iterator[Comparer]:
    if server is None:
        yield load_pipeline(model, detector, sensitivity).compare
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
    result, after_bytes = _compare_files(comparer, before, after)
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
    workers = ThreadPoolExecutor(PAIRS_IN_FLIGHT if remote else min(cv2.getNumberOfCPUs(), 16))
    try:
        outcomes = workers.map(partial(_compare_and_write, comparer, out), pairs)
        for verdict, failure in with_progress(outcomes, "Comparing", len(pairs)):
            verdicts[verdict] += 1
            if failure:
                failed += 1
                _console.print(f"error: {failure}")
    finally:
        workers.shutdown(cancel_futures=True)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    typer.echo(f"{len(pairs)} {'pair' if len(pairs) == 1 else 'pairs'}: {counts}")
    if failed:
        raise UsageError(f"{failed} of {len(pairs)} pairs could not be compared")


def _compare_and_write(comparer: Comparer, out: Path, pair: PairFiles) -> tuple[str, str | None]:
    """The pair's verdict and, if it failed, why."""
    if not pair.before or not pair.after:
        lone, side = (pair.after[0], "before") if pair.after else (pair.before[0], "after")
        result = results.inconclusive(REASON_PHOTO_MISSING, f"{lone}: it has no {side} photo")
    elif len(pair.before) > 1 or len(pair.after) > 1:
        rivals = " and ".join(map(str, pair.before if len(pair.before) > 1 else pair.after))
        result = results.inconclusive(REASON_PHOTO_MISSING, f"{rivals} share one name: keep one")
    else:
        result, _ = _compare_files(comparer, pair.before[0], pair.after[0])

    mask = out / f"{pair.id}.png"
    try:
        (out / f"{pair.id}.json").write_text(json.dumps(results.result_to_json(result)) + "\n")
        if result.width:
            mask.write_bytes(cv2.imencode(".png", results.items_mask(result))[1].tobytes())
        else:
            mask.unlink(missing_ok=True)
    except OSError as error:
        raise CommandError(error) from error
    failure = result.detail if result.reason in FAILURES else None
    return results.verdict_name(result.verdict), failure


def _compare_files(comparer: Comparer, before: Path, after: Path) -> tuple[PairResult, bytes]:
    """The result, whose detail names any file at fault, and the after photo's bytes."""
    photos = []
    for path in (before, after):
        try:
            photos.append(read_photo(path))
            check_photo(photos[-1])
        except PhotoError as error:
            detail = f"{typer.format_filename(path)}: {error}"
            return results.inconclusive(REASON_PHOTO_DAMAGED, detail), b""
    result = comparer(*photos)
    if result.reason in FAILURES:
        side, _, cause = result.detail.partition(" photo: ")
        name = typer.format_filename(before if side == "before" else after)
        result.detail = f"{name}: {cause or result.detail}"
    return result, photos[1]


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
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path, quality=90)
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(f"{path} cannot be written: {error}") from error
