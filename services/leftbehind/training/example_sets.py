"""Writes a fleet's examples as a set of labelled pairs."""

import csv
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from leftbehind.names import ID
from leftbehind.pair_folders import SIDES, FolderError
from leftbehind.results import outline_of, polygons_of
from leftbehind.training.masks import ADDED, EITHER
from leftbehind.v1.example_pb2 import Example
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError, file_suffix
from leftbehind.vision.regions import paint
from leftbehind.vision.types import Plane
from leftbehind.vision.zones import zone_mask

DAMAGED = "damaged"


def write_set(folder: Path, examples: Iterable[Example]) -> Counter[str]:
    """Returns how many came from each source, and how many were left out as damaged."""
    # Added to an older export, it would keep the photos of rides that have since been erased.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FolderError(f"{folder} is not empty: pick a new folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    counts: Counter[str] = Counter()
    rows = []
    for example in examples:
        if not ID.fullmatch(example.id):
            raise FolderError("the server sent an example whose id is no name for a file")
        try:
            mask = _mask(example)
        except PhotoError:
            counts[DAMAGED] += 1
            continue
        for part in (*SIDES, "mask"):
            (folder / part).mkdir(mode=0o700, exist_ok=True)
        for side, photo in zip(SIDES, (example.before, example.after), strict=True):
            (folder / side / f"{example.id}.{file_suffix(photo)}").write_bytes(photo)
        Image.fromarray(mask).save(folder / "mask" / f"{example.id}.png", compress_level=1)
        rows.append((example.id, example.kind, example.vehicle_id, example.source))
        counts[example.source] += 1
    # Last, so that an export that broke off is not taken for a set.
    if rows:
        with (folder / "index.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "kind", "vehicle", "source"), *rows])
    return counts


def _mask(example: Example) -> Plane:
    photos = PhotoPair(example.before, example.after)
    # Either raises if its photo is damaged.
    _, size = photos.before.size, photos.after.size
    mask = paint(map(outline_of, example.undecided), size)
    # Anything may have happened in a zone.
    mask[(mask > 0) | zone_mask(polygons_of(example.zones), size)] = EITHER
    mask[paint(map(outline_of, example.added), size) > 0] = ADDED
    return mask
