"""Reads a folder of pictures beside a folder of their labels, stored as numbers or as colours."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from leftbehind.models.class_lists import ClassListError, ListedClass, read_class_list
from leftbehind.pair_folders import FolderError, subfolders
from leftbehind.training.class_folders import picture_files
from leftbehind.training.pictures.sets import PictureSet, Sample
from leftbehind.vision.classes import IGNORED, MOST_CLASSES, Legend
from leftbehind.vision.photos import MAX_PHOTO_PIXELS, TOO_MANY_PIXELS
from leftbehind.vision.types import Array, Colour, Plane

PICTURE_FOLDERS = ("images", "imgs", "pictures", "photos", "jpegimages")
LABEL_FOLDERS = ("labels", "masks", "annotations", "segmentationclass")
CLASS_LISTS = ("classes.txt", "classes.csv", "class_dict.csv")
_LABEL_SUFFIX = re.compile(r"[_\-. ](l|labels?|mask|gt|seg)$")
# A pixel's code is its colour as one number. A plain number n is coded as the grey (n, n, n).
_GREY = 0x010101


def holds_label_folders(folder: Path) -> bool:
    return all(_part(folder, names) for names in (PICTURE_FOLDERS, LABEL_FOLDERS))


def read_label_folders(folder: Path) -> PictureSet:
    files, listed = _matched_files(folder), _class_list(folder)
    has_colours = bool(listed and listed[0].colour)
    read = partial(_codes, by_palette=has_colours)
    # For each code, a file that has it.
    found: dict[int, Path] = {}
    for label in files.values():
        found = dict.fromkeys(_distinct(read(label)).tolist(), label) | found
        if len(found) > MOST_CLASSES + 1:
            raise FolderError(
                f"{label} takes the labels past {MOST_CLASSES} colours. Were they saved as JPEG, "
                "or resized smoothly? Each class needs one exact colour"
            )
    legend, places = _listed_classes(listed, found) if listed else _found_classes(found)
    if len(legend.names) > MOST_CLASSES:
        raise FolderError(f"{folder} has over {MOST_CLASSES} classes")
    codes = np.array(sorted(found))
    table = np.array([places.get(code, IGNORED) for code in codes], np.uint8)

    def labels(path: Path) -> Plane:
        return table.take(codes.searchsorted(read(path)), mode="clip")

    return PictureSet(legend, [Sample(p, partial(labels, label)) for p, label in files.items()])


def _part(folder: Path, names: Sequence[str]) -> Path | None:
    children = subfolders(folder)
    return next((children[name] for name in names if name in children), None)


def _matched_files(folder: Path) -> dict[Path, Path]:
    """Each picture, with its labels."""
    pictures, labels = (_part(folder, names) for names in (PICTURE_FOLDERS, LABEL_FOLDERS))
    assert pictures is not None
    assert labels is not None
    exact, suffixed = defaultdict(list), defaultdict(list)
    for path in picture_files(labels):
        exact[_key(path, labels)].append(path)
        suffixed[_LABEL_SUFFIX.sub("", _key(path, labels))].append(path)
    matched = {}
    for path in picture_files(pictures):
        fitting = exact[_key(path, pictures)] or suffixed[_key(path, pictures)]
        if len(fitting) != 1:
            raise FolderError(f"{path} needs one file of its name in {labels}, not {len(fitting)}")
        matched[path] = fitting[0]
    if not matched:
        raise FolderError(f"{pictures} holds no pictures")
    return matched


def _key(path: Path, folder: Path) -> str:
    return unicodedata.normalize("NFC", str(path.relative_to(folder).with_suffix(""))).casefold()


def _class_list(folder: Path) -> list[ListedClass]:
    """In the folder or, for a split, in the one above."""
    for place in (folder, folder.resolve().parent):
        for path in sorted(place.iterdir()):
            if path.name.lower() in CLASS_LISTS:
                try:
                    return read_class_list(path)
                except ClassListError as error:
                    raise FolderError(error) from error
    return []


def _codes(path: Path, by_palette: bool) -> Plane:
    """A palette's entries stand for their numbers, unless it is `by_palette` or all grey."""
    try:
        with Image.open(path) as stored:
            if stored.width * stored.height > MAX_PHOTO_PIXELS:
                raise FolderError(f"{path} {TOO_MANY_PIXELS}")
            image = ImageOps.exif_transpose(stored)
    except (OSError, Image.DecompressionBombError) as error:
        raise FolderError(f"{path}: {error}") from error
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    is_numbered = not by_palette and (palette != palette[:, :1]).any()
    if image.mode in ("L", "I", "I;16") or is_numbered:
        numbers = np.asarray(image, np.int32)
        # Labels of 16 bits and more mark no class with their own largest number, or with -1.
        numbers = np.where((numbers < 0) | (numbers == 2**16 - 1), IGNORED, numbers)
        if numbers.max() > IGNORED:
            raise FolderError(f"{path} has the label {numbers.max()}, past the limit of {IGNORED}")
        return numbers * _GREY
    rgba = np.asarray(image.convert("RGBA"), np.int32)
    return np.asarray((rgba[..., 0] << 16 | rgba[..., 1] << 8 | rgba[..., 2]) * (rgba[..., 3] > 0))


def _distinct(codes: Plane) -> Array:
    """Labels come in long runs, so only where one begins need be sorted."""
    line = codes.ravel()
    return np.unique(np.append(line[1:][line[1:] != line[:-1]], line[0]))


def _listed_classes(
    listed: Sequence[ListedClass], found: Mapping[int, Path]
) -> tuple[Legend, dict[int, int]]:
    """The legend, and each code's place in it."""
    legend = Legend.of([each.name for each in listed])
    by_colour = {_code_of(c.colour): place for place, c in enumerate(listed) if c.colour}
    if by_colour:
        legend = Legend(legend.names, tuple(each.colour for each in listed if each.colour))
        if found.keys() <= by_colour.keys():
            if len(by_colour) < len(listed):
                raise FolderError("the list of classes gives two of them the same colour")
            return legend, by_colour
    if len(listed) == 2 and found.keys() <= {0, IGNORED * _GREY}:
        return legend, {0: 0, IGNORED * _GREY: 1}
    by_number = {each.number * _GREY: place for place, each in enumerate(listed)}
    is_coloured = any(code % _GREY for code in found)
    for code, path in found.items():
        if is_coloured and code not in by_colour:
            raise FolderError(
                f"{path} has the colour {_colour_of(code)}, which no class has: "
                f"give each as 'NAME R G B' in {CLASS_LISTS[0]}"
            )
        if not is_coloured and code not in by_number and code != IGNORED * _GREY:
            raise FolderError(f"{path} has the label {code // _GREY}, which no listed class has")
    return legend, by_number


def _found_classes(found: Mapping[int, Path]) -> tuple[Legend, dict[int, int]]:
    """With no list, a class is named by its number or its colour."""
    codes = sorted(found)
    if any(code % _GREY for code in codes):
        legend = Legend(tuple(f"#{code:06x}" for code in codes), tuple(map(_colour_of, codes)))
    else:
        is_binary = codes == [0, IGNORED * _GREY]
        codes = [code for code in codes if is_binary or code != IGNORED * _GREY]
        legend = Legend.of([str(code // _GREY) for code in codes])
    return legend, {code: place for place, code in enumerate(codes)}


def _code_of(colour: Colour) -> int:
    return int.from_bytes(bytes(colour))


def _colour_of(code: int) -> Colour:
    red, green, blue = code.to_bytes(3)
    return red, green, blue
