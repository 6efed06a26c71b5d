"""Compares pairs of files, side by side, and writes each result as JSON and as a mask."""

import json
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import typer

from leftbehind import results
from leftbehind.pair_folders import PairFiles, read_photo
from leftbehind.v1.result_pb2 import (
    REASON_ANALYSIS_FAILED,
    REASON_PHOTO_DAMAGED,
    REASON_PHOTO_MISSING,
    PairResult,
)
from leftbehind.vision.photos import PhotoError, check_photo
from leftbehind.vision.types import Array

Comparer = Callable[[bytes, bytes], PairResult]
FAILURES = (REASON_PHOTO_DAMAGED, REASON_PHOTO_MISSING, REASON_ANALYSIS_FAILED)
LOCAL_WORKERS = min(cv2.getNumberOfCPUs(), 16)
# Enough to keep every service busy and to give the network batches.
REMOTE_WORKERS = 8


def compare_pairs(
    comparer: Comparer, pairs: Sequence[PairFiles], out: Path, workers: int
) -> Generator[tuple[str, str | None], None, None]:
    """For each pair in turn, its verdict and, if it failed, why."""
    pool = ThreadPoolExecutor(workers)
    try:
        yield from pool.map(partial(_compare_and_write, comparer, out), pairs)
    finally:
        pool.shutdown(cancel_futures=True)


def _compare_and_write(comparer: Comparer, out: Path, pair: PairFiles) -> tuple[str, str | None]:
    if not pair.before or not pair.after:
        lone, side = (pair.after[0], "before") if pair.after else (pair.before[0], "after")
        result = results.inconclusive(REASON_PHOTO_MISSING, f"{lone}: it has no {side} photo")
    elif len(pair.before) > 1 or len(pair.after) > 1:
        rivals = " and ".join(map(str, pair.before if len(pair.before) > 1 else pair.after))
        result = results.inconclusive(REASON_PHOTO_MISSING, f"{rivals} share one name: keep one")
    else:
        result, _ = compare_files(comparer, pair.before[0], pair.after[0])

    mask, size = out / f"{pair.id}.png", (result.width, result.height)
    (out / f"{pair.id}.json").write_text(json.dumps(results.result_to_json(result)) + "\n")
    if result.width:
        mask.write_bytes(_png(results.items_mask(result)) if result.items else _blank(*size))
    else:
        mask.unlink(missing_ok=True)
    failure = result.detail if result.reason in FAILURES else None
    return results.verdict_name(result.verdict), failure


def _png(mask: Array) -> bytes:
    return cv2.imencode(".png", mask)[1].tobytes()


@lru_cache(maxsize=16)
def _blank(width: int, height: int) -> bytes:
    return _png(np.zeros((height, width), np.uint8))


def compare_files(comparer: Comparer, before: Path, after: Path) -> tuple[PairResult, bytes]:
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
