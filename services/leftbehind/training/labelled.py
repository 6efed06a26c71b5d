"""Pairs with a known answer, read from folders or made up from materials."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leftbehind.pair_folders import FolderError, PairFiles, find_pairs, photo_files, read_photo
from leftbehind.vision.photos import PhotoError, decode
from leftbehind.vision.types import Plane

KINDS = ("added", "added-boxes", "unchanged", "removed", "occupied")


@dataclass(frozen=True)
class LabelledPair:
    before: bytes
    after: bytes
    kind: str
    # 255 on what was added, and 128 where either answer is right.
    mask: Plane
    # The name of the item, where there is just one and it is known.
    label: str | None = None


@dataclass(frozen=True)
class Case:
    """A labelled pair that is not in memory yet."""

    set_name: str
    id: str
    load: Callable[[], LabelledPair]


def find_cases(folder: Path) -> list[Case]:
    """The pairs of one set, or of each set in a folder of sets."""
    indexes = [*folder.glob("index.csv")] or sorted(folder.glob("*/index.csv"))
    if not indexes:
        raise FolderError(f"{folder} has neither cabins/ nor sets of pairs with an index.csv")
    return [case for index in indexes for case in _cases_of(index)]


def _cases_of(index: Path) -> list[Case]:
    folder = index.parent
    pairs = {pair.id.casefold(): pair for pair in find_pairs(folder)}
    if not (folder / "mask").is_dir():
        raise FolderError(f"{folder} has no 'mask' folder")
    masks = {path.stem.casefold(): path for path in photo_files(folder / "mask")}
    cases = []
    for pair_id, kind in _index_rows(index):
        files, mask = pairs.get(pair_id.casefold()), masks.get(pair_id.casefold())
        if kind not in KINDS:
            raise FolderError(f"{index}: the kind of '{pair_id}' is '{kind}', not one of {KINDS}")
        if files is None or mask is None or len(files.before) != 1 or len(files.after) != 1:
            raise FolderError(f"{index}: '{pair_id}' needs one file in before, after and mask")
        cases.append(Case(folder.resolve().name, pair_id, partial(_load, files, mask, kind)))
    return cases


def _index_rows(index: Path) -> list[tuple[str, str]]:
    """The `id` and `kind` columns, from the first line that names them both."""
    try:
        lines = index.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise FolderError(f"{index} is not UTF-8: save it as 'CSV UTF-8'") from error
    for separator in ",;\t":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
        for header in rows:
            names = [name.lower() for name in header]
            if {"id", "kind"} <= set(names):
                records = [dict(zip(names, row, strict=False)) for row in rows]
                return [(r.get("id", ""), r.get("kind", "").lower()) for r in records]
    raise FolderError(f"{index} needs a header with the columns 'id' and 'kind'")


def _load(files: PairFiles, mask: Path, kind: str) -> LabelledPair:
    try:
        truth = decode(read_photo(mask))[..., 0]
        return LabelledPair(read_photo(files.before[0]), read_photo(files.after[0]), kind, truth)
    except PhotoError as error:
        raise FolderError(f"pair '{files.id}' in {mask.parents[1]}: {error}") from error
