"""Tells the ONNX exports of YOLOX, YOLOv5 and YOLOv8 or 11 apart, and reads their outputs alike."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from leftbehind.vision.types import Array, Size

# The larger models of each family add a fourth level.
PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64))
V5_ANCHORS = 3
# Undecoded, a centre is an offset from its cell, in cells.
MOST_RAW_OFFSET = 8


class Family(StrEnum):
    YOLOX = "YOLOX"
    V5 = "YOLOv5"
    V8 = "YOLOv8"


@dataclass(frozen=True)
class Layout:
    family: Family
    classes: int
    # For a YOLOX that leaves its grid undecoded: each cell's column, row and stride.
    grid: Array | None = None

    @classmethod
    def of(cls, output: Array, size: Size) -> "Layout | None":
        """From what the network answers to a blank picture of this size."""
        if output.ndim != 3 or len(output) != 1:
            return None
        rows, columns = output.shape[1:]
        for grid in (_grid(size, strides) for strides in PYRAMIDS):
            # YOLOv6 has YOLOX's shape, but YOLOv5's input, and ones for the chance of an object.
            is_v6 = columns > 5 and rows == len(grid) and (output[0, :, 4] == 1).all()
            if is_v6 or (columns > 5 and rows == V5_ANCHORS * len(grid)):
                return cls(Family.V5, columns - 5)
            if columns > 5 and rows == len(grid):
                is_raw = np.abs(output[0, :, :2]).max() < MOST_RAW_OFFSET
                return cls(Family.YOLOX, columns - 5, grid if is_raw else None)
        # This project's own detector has the one level.
        grids = (_grid(size, strides) for strides in (*PYRAMIDS, (16,), (4, 8, 16, 32)))
        return cls(Family.V8, rows - 4) if rows > 4 and columns in map(len, grids) else None

    def prepared(self, canvas: Array) -> Array:
        """RGB bytes as the family was trained to take them: 1 x 3 x height x width."""
        planes = canvas.transpose(2, 0, 1)[None]
        return planes[:, ::-1] if self.family == Family.YOLOX else planes / np.float32(255)

    def decoded(self, output: Array) -> tuple[Array, Array]:
        """For each cell, its box's corners in the input's pixels and each class's score."""
        cells = (output[0].T if self.family == Family.V8 else output[0]).astype(np.float32)
        centres, sides = cells[:, :2], cells[:, 2:4]
        if self.grid is not None:
            centres = (centres + self.grid[:, :2]) * self.grid[:, 2:]
            sides = np.exp(sides.clip(max=10)) * self.grid[:, 2:]
        scores = cells[:, 4:] if self.family == Family.V8 else cells[:, 5:] * cells[:, 4:5]
        return np.hstack([centres - sides / 2, centres + sides / 2]), scores


def _grid(size: Size, strides: tuple[int, ...]) -> Array:
    levels = []
    for stride in strides:
        rows, columns = np.indices((-(-size.height // stride), -(-size.width // stride)))
        levels.append(np.stack([columns, rows, np.full_like(rows, stride)], -1).reshape(-1, 3))
    return np.concatenate(levels)
