"""Reads photos from disk, and matches those in a folder's `before` and `after` by name."""

import os
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from leftbehind.vision.photos import MAX_PHOTO_BYTES, PhotoError

SIDES = ("before", "after")
# What file managers and photo apps leave beside photos.
LITTER_NAMES = {"thumbs.db", "desktop.ini"}
SIDECAR_SUFFIXES = {".aae", ".xmp", ".mov"}


class FolderError(ValueError):
    """A folder does not hold what it should."""


@dataclass(frozen=True)
class PairFiles:
    id: str
    # Every file of this name on each side. A whole pair has exactly one on each.
    before: list[Path]
    after: list[Path]


def read_photo(path: Path) -> bytes:
    """The file's bytes, but only enough of an oversized one to have it refused."""
    try:
        with path.open("rb") as file:
            # A pipe has no size. Asking for the limit each time costs more than the reading does.
            size = os.fstat(file.fileno()).st_size
            return file.read() if 0 < size <= MAX_PHOTO_BYTES else file.read(MAX_PHOTO_BYTES + 1)
    except OSError as error:
        raise PhotoError(error.strerror) from error


def photo_files(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.iterdir())
        if not path.is_dir()
        and not path.name.startswith(".")
        and path.name.lower() not in LITTER_NAMES
        and path.suffix.lower() not in SIDECAR_SUFFIXES
    ]


def subfolders(folder: Path) -> dict[str, Path]:
    """By name in lower case."""
    return {child.name.lower(): child for child in sorted(folder.glob("*/"))}


def find_pairs(folder: Path) -> list[PairFiles]:
    """Names match whatever their extension, and whatever their letter case unless that is
    all that tells two photos apart."""
    if not folder.is_dir():
        raise FolderError(f"{folder} is not a folder")
    children = subfolders(folder)
    alike: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for side in SIDES:
        if side not in children:
            raise FolderError(f"{folder} has no '{side}' folder")
        for path in photo_files(children[side]):
            alike[unicodedata.normalize("NFC", path.stem).casefold()].append((side, path))
    if not alike:
        raise FolderError(f"{folder} has no photos in 'before' or 'after'")

    pairs = []
    for files in alike.values():
        if len(files) <= len(SIDES) and len(dict(files)) == len(files):
            pairs.append(_pair(files))
        else:
            stems = sorted({path.stem for _, path in files})
            pairs += [_pair([file for file in files if file[1].stem == stem]) for stem in stems]
    return sorted(pairs, key=lambda pair: pair.id)


def _pair(files: list[tuple[str, Path]]) -> PairFiles:
    before, after = ([path for found, path in files if found == side] for side in SIDES)
    return PairFiles((after or before)[0].stem, before, after)
