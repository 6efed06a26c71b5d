"""Reads a folder of pictures beside a folder of their labels, stored as numbers or as colours."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from leftbehind.models.class_lists import ClassListError, ListedClass, read_class_list
from leftbehind.pair_folders import FolderError
from leftbehind.training.class_folders import picture_files
from leftbehind.training.pictures.sets import PictureSet, Sample
from leftbehind.vision.classes import IGNORED, MOST_CLASSES, Legend
from leftbehind.vision.photos import MAX_PHOTO_PIXELS, TOO_MANY_PIXELS
from leftbehind.vision.types import Array, Colour, Plane

CLASS_LISTS = ("classes.txt", "classes.csv", "class_dict.csv", "labelmap.txt")
_LABEL_SUFFIX = re.compile(r"[_\-. ](l|labels?|mask|gt|seg)$")
# A pixel's code is its colour as one number. A plain number n is coded as the grey (n, n, n).
_GREY = 0x010101
_SOFT = "If it comes from a soft edge, save the labels with none"


def read_label_folders(pictures: Path, labels: Path, homes: Sequence[Path]) -> PictureSet:
    """The list of classes, if there is one, lies in one of the `homes`."""
    files, listed = _matched_files(pictures, labels), _class_list(homes)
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
        raise FolderError(f"{labels} has over {MOST_CLASSES} classes")
    codes = np.array(sorted(found))
    table = np.array([places.get(code, IGNORED) for code in codes], np.uint8)

    def load(path: Path) -> Plane:
        return table.take(codes.searchsorted(read(path)), mode="clip")

    return PictureSet(legend, [Sample(p, partial(load, label)) for p, label in files.items()])


def _matched_files(pictures: Path, labels: Path) -> dict[Path, Path]:
    """Each picture, with its labels."""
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


def _class_list(homes: Sequence[Path]) -> list[ListedClass]:
    for place in homes:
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
            image, is_lossy = ImageOps.exif_transpose(stored), stored.format == "JPEG"
    except (OSError, Image.DecompressionBombError) as error:
        raise FolderError(f"{path}: {error}") from error
    if is_lossy:
        return _black_and_white(np.asarray(image.convert("RGB")), path)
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


def _black_and_white(pixels: Array, path: Path) -> Plane:
    """JPEG blurs every label, and only those two lie far enough apart to be told again."""
    is_white, is_black = pixels.min(axis=2) > 223, pixels.max(axis=2) < 32
    # Numbers of classes look black, but unlike a blur they fill whole regions.
    is_numbered = cv2.medianBlur((is_black & (pixels[..., 1] > 0)).view(np.uint8), 31).any()
    if (is_white | is_black).mean() < 0.9 or is_numbered:
        raise FolderError(f"{path} is a JPEG, which blurs labels: save them as PNG")
    return np.asarray((pixels[..., 1] > 127) * np.int32(IGNORED * _GREY))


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
            raise FolderError(
                f"{path} has the label {code // _GREY}, which no listed class has. {_SOFT}"
            )
    return legend, by_number


def _found_classes(found: Mapping[int, Path]) -> tuple[Legend, dict[int, int]]:
    """With no list, a class is named by its number or its colour."""
    codes = sorted(found)
    if any(code % _GREY for code in codes):
        legend = Legend(tuple(f"#{code:06x}" for code in codes), tuple(map(_colour_of, codes)))
    else:
        is_binary = codes == [0, IGNORED * _GREY]
        if not is_binary and codes[-1] == IGNORED * _GREY and codes[-2:][0] >= 64 * _GREY:
            raise FolderError(
                f"{found[codes[-1]]} has the label 255, which may be a class or none: list each "
                f"class as 'NUMBER NAME' in {CLASS_LISTS[0]}. {_SOFT}"
            )
        codes = [code for code in codes if is_binary or code != IGNORED * _GREY]
        legend = Legend.of([str(code // _GREY) for code in codes])
    return legend, {code: place for place, code in enumerate(codes)}


def _code_of(colour: Colour) -> int:
    return int.from_bytes(bytes(colour))


def _colour_of(code: int) -> Colour:
    red, green, blue = code.to_bytes(3)
    return red, green, blue
