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
_HEADINGS = re.compile(
    r"(\W|_|class(es)?|labels?|names?|id|index|r|g|b|rgb|red|green|blue|colou?rs?)+", re.I
)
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
    rows = [_parsed(line) for line in lines if line and not re.match(r"#(?!\w{6}\b)", line)]
    while rows and _is_heading(rows):
        del rows[0]
    numbers, _, colours = zip(*rows, strict=True) if rows else ((), (), ())
    if not rows or any(None in column and any(column) for column in (numbers, colours)):
        raise ClassListError(
            f"{path} must name one class a line; give all of them a number or a colour, or none"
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
    numbered = _NUMBER.match(line)
    name = line[numbered.end() if numbered else 0 :].strip(_TRIMMED)
    return int(numbered[1]) if numbered else None, name, colour


def _is_heading(rows: list[tuple[int | None, str, Colour | None]]) -> bool:
    """A first line that lacks the number or colour of the last, or that only names columns."""
    (number, name, colour), last = rows[0], rows[-1]
    if number is not None or colour is not None:
        return False
    # Red, green and blue can be classes.
    names_columns = _HEADINGS.fullmatch(name) and re.search("class|label|name", name, re.I)
    return bool(names_columns) or (last[0], last[2]) != (None, None)
