"""Reads a text file that names one class a line, as data sets and detectors come with."""

import re
from dataclasses import dataclass
from pathlib import Path

from leftbehind.vision.types import Colour

MOST_BYTES = 2**20
_GAP = r"[\s,;:=|]+"
_RGB = rf"[(\[]?(\d{{1,3}}){_GAP}(\d{{1,3}}){_GAP}(\d{{1,3}})[)\]]?"
_COLOUR = rf"(?:#([0-9a-fA-F]{{6}})|{_RGB})"
_COLOUR_PLACES = re.compile(rf"{_GAP}{_COLOUR}$"), re.compile(rf"^{_COLOUR}{_GAP}")
_NUMBER = re.compile(rf"^(\d{{1,4}}){_GAP}")
_LAST_NUMBER = re.compile(r"\s*[\t,;:=]\s*(\d{1,4})$")
_HEADINGS = re.compile(
    r"(\W|_|class(es)?|labels?|names?|id|index|r|g|b|rgb|red|green|blue|colou?rs?)+", re.I
)
# labelme numbers this class -1.
_NO_CLASS = "__ignore__"
_TRIMMED = " \t,;:\"'"


class ClassListError(ValueError):
    """The file is no list of classes."""


@dataclass(frozen=True)
class ListedClass:
    number: int
    name: str
    colour: Colour | None


def read_class_list(path: Path) -> list[ListedClass]:
    """A line is `[NUMBER] NAME [R G B]`. Without numbers, the classes count from 0."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ClassListError(f"{path} is over the limit of 1 MB for a list of classes")
        lines = [line.strip(_TRIMMED) for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise ClassListError(f"{path} is not UTF-8: save it as that") from error
    except OSError as error:
        raise ClassListError(f"{path}: {error.strerror}") from error
    if any(len(line) > 200 for line in lines):
        raise ClassListError(f"{path} must name one class a line, in at most 200 characters")
    lines = [line for line in lines if line and line != _NO_CLASS and not _is_comment(line)]
    # What stands above the columns' names is a title.
    headings = [place for place, line in enumerate(lines[:2], 1) if _names_columns(line)]
    rows = [_parsed(line) for line in lines[max(headings, default=0) :]]
    numbers, _, colours = zip(*rows, strict=True) if rows else ((), (), ())
    if not rows or any(0 < column.count(None) < len(rows) for column in (numbers, colours)):
        raise ClassListError(
            f"{path} must name one class a line; give all of them a number or a colour, or none, "
            "and begin a title with #"
        )
    listed = [
        ListedClass(place if number is None else number, name, colour)
        for place, (number, name, colour) in enumerate(rows)
    ]
    if len({each.number for each in listed}) < len(listed):
        raise ClassListError(f"{path} gives two classes the same number")
    if any(max(each.colour or [0]) > 255 for each in listed):
        raise ClassListError(f"{path} has a colour with a part above 255")
    return sorted(listed, key=lambda each: each.number)


def _parsed(line: str) -> tuple[int | None, str, Colour | None]:
    colour: Colour | None = None
    if found := next(filter(None, (place.search(line) for place in _COLOUR_PLACES)), None):
        red, green, blue = bytes.fromhex(found[1]) if found[1] else map(int, found.groups()[1:])
        colour, line = (red, green, blue), line[: found.start()] + line[found.end() :]
    if numbered := _NUMBER.match(line) or _LAST_NUMBER.search(line):
        line = line[: numbered.start()] + line[numbered.end() :]
    return int(numbered[1]) if numbered else None, line.strip(_TRIMMED), colour


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not re.match(r"#[0-9a-fA-F]{6}\b", line)


def _names_columns(line: str) -> bool:
    """Red, green and blue can be classes, and so can the label on a bottle."""
    return bool(_HEADINGS.fullmatch(line) and re.search(r"class|label.|name", line, re.I))
