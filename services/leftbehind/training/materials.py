"""The pictures that pairs are made from, read from a materials folder (see docs/training.md)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from leftbehind.models.labels import LABELS, PERSON, UNKNOWN
from leftbehind.models.trigger_spec import LARGEST_AREA
from leftbehind.pair_folders import FolderError, find_pairs, photo_files, subfolders
from leftbehind.training.boxed_items import narrowed
from leftbehind.training.class_folders import PhotoClass, read_picture
from leftbehind.training.labelled import Case, find_cases
from leftbehind.training.masks import read_mask, read_rgba
from leftbehind.vision.alignment import align
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError, resize, shrink
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Picture, Plane, Size

PHOTO_SIDE = 640
FRAME_SIDE = 352
SMALLEST_AREA = 96 * 96
CUT_OUT_SIDE = 256
MANY_OBJECTS = 100


@dataclass(frozen=True)
class Cabin:
    picture: Picture
    # 255 on what lies outside the car.
    windows: Plane


@dataclass(frozen=True)
class CutOut:
    rgba: Array
    label: str


@dataclass(frozen=True)
class Example:
    """A labelled pair, aligned."""

    before: Picture
    after: Picture
    mask: Plane
    kind: str


@dataclass(frozen=True)
class Materials:
    cabins: list[Cabin]
    objects: list[CutOut]
    # Whole photos, whose alpha covers the people in them.
    people: list[Array]
    streets: list[Picture]
    # Aligned real pairs that differ in light alone.
    unchanged: list[tuple[Picture, Picture]]
    labelled: list[Example]
    # For a trigger: the photos of its positive class. Those of the negative one are `cabins`.
    positives: list[Picture] = field(default_factory=list)
    # For a trigger: as in its `TriggerSpec`.
    centred: bool = False

    @cached_property
    def frame_area(self) -> int:
        """The pixels in a trigger's input: no more than its photos have, since more cost time."""
        usual = np.median([Size.of(cabin.picture).area for cabin in self.cabins])
        return int(np.clip(usual, SMALLEST_AREA, LARGEST_AREA))

    @property
    def teaches_things(self) -> bool:
        """Whether there are so many that a trained model will not forget the others."""
        return len(self.objects) >= MANY_OBJECTS

    @property
    def shows_people(self) -> bool:
        return bool(self.people) or any(example.kind == "occupied" for example in self.labelled)


def read_materials(folder: Path) -> Materials:
    """The folder may also be nothing but photos of cabins, or nothing but labelled pairs."""
    part = _parts(folder)
    has_parts = "cabins" in part or "pairs" in part
    pairs = labelled_materials(find_cases(part["pairs"] if has_parts else folder))
    labelled = pairs.labelled
    if part["pairs"].is_dir() and not labelled:
        raise FolderError(f"{part['pairs']} must hold labelled pairs, with an index.csv")
    windows = {path.stem.casefold(): path for path in _files(part["windows"])}
    photos = _files(
        part["cabins"] if part["cabins"].is_dir() or (labelled and not has_parts) else folder
    )
    cabins = [_cabin(path, windows.get(path.stem.casefold())) for path in photos]
    cabins += pairs.cabins
    if not cabins:
        raise FolderError(f"{folder} must hold photos of empty cabins, itself or in cabins/")
    return replace(_props(part, PHOTO_SIDE), cabins=cabins, labelled=labelled)


def labelled_materials(cases: Sequence[Case]) -> Materials:
    labelled = [_example(case) for case in cases]
    cabins = [Cabin(example.before, np.zeros_like(example.mask)) for example in labelled]
    return Materials(cabins, [], [], [], [], labelled)


def read_classes(negative: PhotoClass, positive: PhotoClass, props: Path | None) -> Materials:
    """A trigger's two classes, with the people, things and scenery of a folder of `props`."""
    extras = Materials([], [], [], [], [], [])
    if props is not None:
        extras = _props(_parts(props), FRAME_SIDE)
        if not (extras.people or extras.objects):
            raise FolderError(f"{props} must hold cut-outs, in people/ or objects/")
    return replace(
        extras,
        cabins=[_cabin(path, None, FRAME_SIDE) for path in negative.files],
        positives=[read_picture(path, FRAME_SIDE) for path in positive.files],
    )


def _parts(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise FolderError(f"{folder} is not a folder")
    return defaultdict(lambda: folder / "absent", subfolders(folder))


def _props(part: dict[str, Path], long_side: int) -> Materials:
    kinds = [part["objects"], *sorted(part["objects"].glob("*/"))]
    return Materials(
        cabins=[],
        objects=[_cut_out(path) for kind in kinds for path in _files(kind)],
        people=[_rgba(path, long_side) for path in _files(part["people"])],
        streets=[read_picture(path, long_side) for path in _files(part["streets"])],
        unchanged=_unchanged(part["unchanged"], long_side) if part["unchanged"].is_dir() else [],
        labelled=[],
    )


def tight(rgba: Array) -> Array:
    """Crops a cut-out to its matte, and paints over the rim of old background that mattes keep."""
    rgba = rgba[bounds(rgba[..., 3] > 127).slices].copy()
    inner = cv2.erode((rgba[..., 3] > 200).astype(np.float32), np.ones((3, 3), np.uint8))
    near = cv2.blur(inner, (7, 7))
    inner_colour = cv2.blur(rgba[..., :3] * inner[..., None], (7, 7))
    rim = (inner == 0) & (near > 0.01)
    rgba[rim, :3] = (inner_colour[rim] / near[rim, None]).clip(0, 255)
    return np.asarray(rgba)


def _files(folder: Path) -> list[Path]:
    return photo_files(folder) if folder.is_dir() else []


def _label(folder_name: str) -> str:
    name = folder_name.lower()
    known = [label for label in LABELS if label != PERSON and name in (label, f"{label}s")]
    return known[0] if known else UNKNOWN


def _rgba(path: Path, long_side: int) -> Array:
    rgba = shrink(read_rgba(path), long_side)
    if rgba[..., 3].max() <= 127:
        raise FolderError(f"{path}: the cut-out is wholly transparent")
    if rgba[..., 3].min() == 255:
        raise FolderError(f"{path}: a cut-out needs a transparent background")
    return rgba


def _cabin(photo: Path, windows: Path | None, long_side: int = PHOTO_SIDE) -> Cabin:
    picture = read_picture(photo, long_side)
    if windows is None:
        return Cabin(picture, np.zeros(picture.shape[:2], np.uint8))
    return Cabin(picture, resize(read_mask(windows), Size.of(picture)))


def _unchanged(folder: Path, long_side: int) -> list[tuple[Picture, Picture]]:
    pairs = []
    for files in find_pairs(folder):
        if len(files.before) != 1 or len(files.after) != 1:
            raise FolderError(f"{folder}: '{files.id}' needs one before and one after photo")
        before, after = (read_picture(side[0], long_side) for side in (files.before, files.after))
        pairs.append((resize(before, Size.of(after)), after))
    return pairs


def _cut_out(path: Path) -> CutOut:
    return CutOut(tight(_rgba(path, CUT_OUT_SIDE)), _label(path.parent.name))


def _example(case: Case) -> Example:
    (pair,) = case.load()
    photos = PhotoPair(pair.before, pair.after)
    try:
        size = photos.after.size
        before, after = photos.aligned(
            align(*photos.surfaces(np.eye(3))), size.fitted(PHOTO_SIDE).area
        )
    except PhotoError as error:
        raise FolderError(f"pair '{case.id}' of {case.set_name}: {error}") from error
    if size != Size.of(pair.mask):
        raise FolderError(
            f"pair '{case.id}' of {case.set_name}: its mask is not the size of its after photo"
        )
    mask = cv2.resize(pair.mask, Size.of(after), interpolation=cv2.INTER_NEAREST_EXACT)
    if pair.kind == "added-boxes":
        return Example(before, after, narrowed(before, after, mask), "added")
    return Example(before, after, mask, pair.kind)
