"""Reads a text file that names one class a line, as data sets and detectors come with."""

import csv
import re
from collections.abc import Sequence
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
_COLUMNS = {
    heading: kind
    for kind, headings in {
        "name": ("name", "class", "class name", "class names", "label name"),
        "number": ("id", "index", "number", "class id", "label id"),
        "colour": ("colour", "color", "rgb"),
        **{part[0]: (part, part[0]) for part in ("red", "green", "blue")},
    }.items()
    for heading in headings
}
_Row = tuple[int | None, str, Colour | None]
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
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise ClassListError(f"{path} is not UTF-8: save it as that") from error
    except OSError as error:
        raise ClassListError(f"{path}: {error.strerror}") from error
    if any(len(line) > 200 for line in lines):
        raise ClassListError(f"{path} must name one class a line, in at most 200 characters")
    lines = [line for line in lines if line.strip(_TRIMMED) and not _is_comment(line.lstrip())]
    rows = [row for row in _table_rows(lines, path) or _plain_rows(lines) if row[1] != _NO_CLASS]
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
    if any(not 0 <= part <= 255 for each in listed for part in each.colour or ()):
        raise ClassListError(f"{path} has a colour with a part outside 0 to 255")
    return sorted(listed, key=lambda each: each.number)


def _table_rows(lines: Sequence[str], path: Path) -> list[_Row]:
    """Those below a header, if there is one, by its columns' names."""
    for separator in ",;\t":
        table = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for header in table:
            kinds = [_COLUMNS.get(cell.strip().lower().replace("_", " ")) for cell in header]
            if "name" in kinds and len({*kinds} - {None}) > 1:
                return [_table_row(dict(zip(kinds, row, strict=False)), path) for row in table]
    return []


def _table_row(cells: dict[str | None, str], path: Path) -> _Row:
    name = cells.get("name", "").strip()
    try:
        whole = {kind: round(float(cells[kind])) for kind in ("number", *"rgb") if kind in cells}
        colour = (whole["r"], whole["g"], whole["b"]) if "r" in whole else None
    except (ValueError, OverflowError, KeyError) as error:
        raise ClassListError(f"{path}: the class '{name}' lacks a number that it needs") from error
    return whole.get("number"), name, colour or _parsed(f"- {cells.get('colour', '')}")[2]


def _plain_rows(lines: Sequence[str]) -> list[_Row]:
    # What stands above the columns' names is a title.
    headings = [place for place, line in enumerate(lines[:2], 1) if _names_columns(line.strip())]
    return [_parsed(line.strip(_TRIMMED)) for line in lines[max(headings, default=0) :]]


def _parsed(line: str) -> _Row:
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
