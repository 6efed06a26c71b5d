"""Cuts a large picture into tiles that overlap, so that memory does not grow with it."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from leftbehind.vision.boxes import Box
from leftbehind.vision.types import Size

USUAL_TILE = 1024
# Tiles start on the networks' coarsest grid, so that they agree where they meet.
_GRID = 32


class Tile(NamedTuple):
    seen: Box
    # The part whose labels it decides. The rest is context.
    owned: Box


def tiles_of(size: Size, side: int) -> Iterator[Tile]:
    """Every pixel is owned by exactly one, and none sees more than `side` either way."""
    across, down = (list(_spans(extent, side)) for extent in size)
    for (top, y1, y2, bottom), (left, x1, x2, right) in product(down, across):
        yield Tile(Box(left, top, right, bottom), Box(x1, y1, x2, y2))


def _spans(extent: int, side: int) -> Iterator[tuple[int, int, int, int]]:
    margin = max(side // 8 // _GRID, 1) * _GRID
    step = extent if extent <= side else (side - 2 * margin) // _GRID * _GRID
    for start, end in pairwise([*range(0, extent, step), extent]):
        yield max(start - margin, 0), start, end, min(end + margin, extent)
