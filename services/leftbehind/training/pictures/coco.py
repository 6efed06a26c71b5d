"""Reads COCO JSON: polygons, run-length masks, or boxes alone."""

import json
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as masks

from leftbehind.pair_folders import FolderError
from leftbehind.training.pictures.sets import PictureSet, Sample
from leftbehind.vision.classes import MOST_CLASSES, Legend
from leftbehind.vision.photos import MAX_PHOTO_PIXELS
from leftbehind.vision.types import Mask, Plane, Size

BACKGROUND = "background"
MOST_BYTES = 2**30
_Record = Mapping[str, Any]
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


def read_coco(path: Path) -> PictureSet:
    """What no annotation covers is of the class `background`."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise FolderError(f"{path} is over the limit of 1 GB")
        return _picture_set(json.loads(path.read_bytes()), path)
    except FolderError:
        raise
    except OSError as error:
        raise FolderError(f"{path}: {error.strerror}") from error
    except _MALFORMED as error:
        raise FolderError(f"{path} is not COCO JSON: {error!r}") from error


def _picture_set(coco: _Record, path: Path) -> PictureSet:
    named = {category["id"]: str(category["name"]) for category in coco["categories"]}
    distinct = {name.casefold(): name for name in (BACKGROUND, *named.values())}
    legend = Legend.of(list(distinct.values()))
    if len(legend.names) > MOST_CLASSES:
        raise FolderError(f"{path} has over {MOST_CLASSES} classes")
    places = {number: legend.indices([name])[0] for number, name in named.items()}
    pictures, shapes = {each["id"]: each for each in coco["images"]}, defaultdict(list)
    for each in coco["annotations"]:
        if each["image_id"] not in pictures or each["category_id"] not in places:
            raise FolderError(f"{path}: annotation {each.get('id')} names no image or no category")
        shapes[each["image_id"]].append((places[each["category_id"]], each))
    samples = []
    for number, picture in pictures.items():
        size = Size(int(picture["width"]), int(picture["height"]))
        if min(size) < 1 or size.area > MAX_PHOTO_PIXELS:
            raise FolderError(f"{path}: image {number} has a size that no photo may have")
        photo = _photo(picture["file_name"], path)
        samples.append(Sample(photo, partial(_painted, shapes[number], size, path)))
    if not samples:
        raise FolderError(f"{path} lists no images")
    return PictureSet(legend, samples)


def _photo(file_name: str, coco: Path) -> Path:
    """Beside the file, or where labelling tools and COCO itself put them."""
    name, here = PureWindowsPath(file_name), coco.resolve().parent
    split = coco.stem.rpartition("_")[2]
    folders = [
        base / below
        for base in (here, here.parent)
        for below in ("", "images", split, f"images/{split}", "data")
    ]
    candidates = (folder / each for each in (name.as_posix(), name.name) for folder in folders)
    if (photo := next(filter(Path.is_file, candidates), None)) is None:
        raise FolderError(f"{coco} lists '{file_name}', which is not beside it or in images/")
    return photo


def _painted(shapes: Sequence[tuple[int, _Record]], size: Size, coco: Path) -> Plane:
    """Small things go on top of large ones."""
    labels, areas = np.zeros(size[::-1], np.uint8), np.full(size[::-1], size.area + 1, np.int32)
    for place, shape in shapes:
        try:
            mask = _mask_of(shape, size)
        except _MALFORMED as error:
            raise FolderError(f"{coco}: annotation {shape.get('id')}: {error!r}") from error
        on_top = mask & (areas > (area := np.count_nonzero(mask)))
        labels[on_top], areas[on_top] = place, area
    return labels


def _mask_of(shape: _Record, size: Size) -> Mask:
    outline = shape.get("segmentation") or []
    if isinstance(outline, list):
        rings = [ring for each in outline if len(ring := np.array(each, float).ravel()) >= 6]
        if not rings:
            left, top, width, height = shape["bbox"]
            right, bottom = left + width, top + height
            rings = [np.array([left, top, right, top, right, bottom, left, bottom], float)]
        # Bounded, since the library walks every edge pixel by pixel.
        reach = 2 * max(size)
        bounded = [np.nan_to_num(ring).clip(-reach, reach).tolist() for ring in rings]
        runs = masks.merge(masks.frPyObjects(bounded, *size[::-1]))
    elif list(outline["size"]) != list(size[::-1]):
        raise ValueError("its mask is not the size of its image")
    else:
        is_plain = isinstance(outline["counts"], list)
        runs = masks.frPyObjects(outline, *size[::-1]) if is_plain else outline
    # It warns of a keyword that NumPy has changed.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return np.asarray(masks.decode(runs) > 0)
