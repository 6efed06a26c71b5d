"""The pictures that pairs are made from, read from a materials folder (see docs/model.md)."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from leftbehind.models.labels import LABELS, PERSON, UNKNOWN
from leftbehind.pair_folders import FolderError, find_pairs, photo_files, read_photo
from leftbehind.vision.photos import PhotoError, decode, resize, shrink
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Picture, Plane, Size

PHOTO_SIDE = 640
CUT_OUT_SIDE = 256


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
class Materials:
    cabins: list[Cabin]
    objects: list[CutOut]
    # Whole photos, whose alpha covers the people in them.
    people: list[Array]
    streets: list[Picture]
    # Aligned real pairs that differ in light alone.
    unchanged: list[tuple[Picture, Picture]]


def read_materials(folder: Path) -> Materials:
    if not _files(folder / "cabins"):
        raise FolderError(f"{folder / 'cabins'} must hold photos of empty cabins")
    windows = {path.stem: path for path in _files(folder / "windows")}
    objects = [
        CutOut(tight(_rgba(path, CUT_OUT_SIDE)), _label(path.parent.name))
        for kind in sorted(folder.glob("objects/*/"))
        for path in _files(kind)
    ]
    if not objects:
        raise FolderError(f"{folder / 'objects'} must hold a folder of cut-outs for each name")
    return Materials(
        cabins=[_cabin(path, windows.get(path.stem)) for path in _files(folder / "cabins")],
        objects=objects,
        people=[_rgba(path, PHOTO_SIDE) for path in _files(folder / "people")],
        streets=[_photo(path) for path in _files(folder / "streets")],
        unchanged=_unchanged(folder / "unchanged") if (folder / "unchanged").is_dir() else [],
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


def _photo(path: Path) -> Picture:
    try:
        return decode(read_photo(path), PHOTO_SIDE)
    except PhotoError as error:
        raise FolderError(f"{path}: {error}") from error


def _rgba(path: Path, long_side: int) -> Array:
    try:
        with Image.open(path) as image:
            rgba = shrink(np.asarray(ImageOps.exif_transpose(image).convert("RGBA")), long_side)
    except OSError as error:
        raise FolderError(f"{path}: {error}") from error
    if not (rgba[..., 3] > 127).any():
        raise FolderError(f"{path}: the cut-out is wholly transparent")
    return rgba


def _cabin(photo: Path, windows: Path | None) -> Cabin:
    picture = _photo(photo)
    if windows is None:
        return Cabin(picture, np.zeros(picture.shape[:2], np.uint8))
    return Cabin(picture, resize(_photo(windows), Size.of(picture))[..., 0].copy())


def _unchanged(folder: Path) -> list[tuple[Picture, Picture]]:
    pairs = []
    for files in find_pairs(folder):
        if len(files.before) != 1 or len(files.after) != 1:
            raise FolderError(f"{folder}: '{files.id}' needs one before and one after photo")
        after = _photo(files.after[0])
        pairs.append((resize(_photo(files.before[0]), Size.of(after)), after))
    return pairs
