"""Points on a picture as forms hold them: x,y in percent, parted by spaces."""

import re
from collections.abc import Sequence

from leftbehind.runtime.errors import RefusedError

_POINT = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?)%?\s*,\s*([0-9]{1,3}(?:\.[0-9]+)?)%?")


def read_corners(text: str) -> list[float]:
    """As x0, y0, x1, y1, ..., in fractions."""
    xy = [float(number) / 100 for point in _POINT.findall(text) for number in point]
    if _POINT.sub("", text).strip(" \t\r\n;()") or any(value > 1 for value in xy):
        raise RefusedError("corners are x,y in percent, parted by spaces, such as 10,20 35.5,80")
    return xy


def write_corners(xy: Sequence[float]) -> str:
    points = zip(xy[::2], xy[1::2], strict=True)
    return " ".join(f"{round(100 * x, 2):g},{round(100 * y, 2):g}" for x, y in points)
