"""Rectangles of pixels."""

from typing import NamedTuple

from leftbehind.vision.types import Size


class Box(NamedTuple):
    """`x2` and `y2` are exclusive."""

    x1: int
    y1: int
    x2: int
    y2: int

    @classmethod
    def whole(cls, size: Size) -> "Box":
        return cls(0, 0, size.width, size.height)

    @property
    def size(self) -> Size:
        return Size(max(0, self.x2 - self.x1), max(0, self.y2 - self.y1))

    @property
    def area(self) -> int:
        return self.size.area

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.y1, self.y2), slice(self.x1, self.x2)

    def intersection(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def union(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def share_within(self, other: "Box") -> float:
        return self.intersection(other).area / max(self.area, 1)

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / max(self.area + other.area - shared, 1)

    def shifted(self, dx: int, dy: int) -> "Box":
        return Box(self.x1 + dx, self.y1 + dy, self.x2 + dx, self.y2 + dy)

    def rescaled(self, old: Size, new: Size) -> "Box":
        """The same part of a picture that is resized from `old` to `new`."""
        across, down = new.width / old.width, new.height / old.height
        corners = self.x1 * across, self.y1 * down, self.x2 * across, self.y2 * down
        return Box(*map(round, corners))

    def window(self, frame: Size, context: float, least_side: int) -> "Box":
        """A square around the box, `context` times its long side, slid and cut to fit the frame."""
        side = max(round(max(self.size) * context), least_side)
        width, height = min(side, frame.width), min(side, frame.height)
        x1 = min(max((self.x1 + self.x2 - width) // 2, 0), frame.width - width)
        y1 = min(max((self.y1 + self.y2 - height) // 2, 0), frame.height - height)
        return Box(x1, y1, x1 + width, y1 + height)
