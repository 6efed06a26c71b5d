"""Pairs with a known answer, read from folders or made up from materials."""

import csv
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from leftbehind.pair_folders import (
    FolderError,
    PairFiles,
    find_pairs,
    photo_files,
    read_photo,
    subfolders,
)
from leftbehind.training.masks import ADDED, read_mask
from leftbehind.vision.photos import PhotoError
from leftbehind.vision.types import Plane

KINDS = ("added", "added-boxes", "unchanged", "removed", "occupied")


@dataclass(frozen=True)
class LabelledPair:
    before: bytes
    after: bytes
    # One of `KINDS`. A made-up pair can also be "moved", or the reason why it is unusable.
    kind: str
    # 255 on what was added, and 128 where either answer is right.
    mask: Plane
    # The names of the items, where they are known.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    """A labelled pair, or the pairs of one ride, not yet in memory."""

    set_name: str
    id: str
    load: Callable[[], list[LabelledPair]]
    # Its row in an index, by the columns' names in lower case.
    columns: Mapping[str, str] = field(default_factory=dict)


def indexes_in(folder: Path) -> list[Path]:
    """The index of one set, or of each set in a folder of sets."""
    own, nested = (
        sorted(p for p in folder.glob(g) if p.name.lower() == "index.csv") for g in ("*", "*/*")
    )
    return own or nested


def find_cases(folder: Path) -> list[Case]:
    return [case for index in indexes_in(folder) for case in _cases_of(index)]


def _cases_of(index: Path) -> list[Case]:
    folder = index.parent
    pairs = {pair.id.casefold(): pair for pair in find_pairs(folder)}
    if "mask" not in subfolders(folder):
        raise FolderError(f"{folder} has no 'mask' folder")
    masks = {path.stem.casefold(): path for path in photo_files(subfolders(folder)["mask"])}
    cases = []
    for row in _index_rows(index):
        pair_id, kind = row.get("id", ""), row.get("kind", "").lower()
        files, mask = pairs.get(pair_id.casefold()), masks.get(pair_id.casefold())
        if kind not in KINDS:
            raise FolderError(f"{index}: the kind of '{pair_id}' is '{kind}', not one of {KINDS}")
        if files is None or mask is None or len(files.before) != 1 or len(files.after) != 1:
            raise FolderError(f"{index}: '{pair_id}' needs one file in before, after and mask")
        load = partial(_load, files, mask, kind)
        cases.append(Case(folder.resolve().name, pair_id, load, row | {"kind": kind}))
    return cases


def _index_rows(index: Path) -> list[dict[str, str]]:
    """Those after the first line that names the columns `id` and `kind`."""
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
                return [dict(zip(names, row, strict=False)) for row in rows]
    raise FolderError(f"{index} needs a header with the columns 'id' and 'kind'")


def _load(files: PairFiles, mask: Path, kind: str) -> list[LabelledPair]:
    truth = read_mask(mask)
    if kind.startswith("added") and not (truth == ADDED).any():
        raise FolderError(f"{mask} marks nothing as added, but its pair's kind is '{kind}'")
    try:
        return [LabelledPair(read_photo(files.before[0]), read_photo(files.after[0]), kind, truth)]
    except PhotoError as error:
        raise FolderError(f"pair '{files.id}' in {mask.parents[1]}: {error}") from error
