"""Shift-and-stitch: a finer grid from a coarse network, by running it on shifted pictures."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from leftbehind.vision.types import Array, Picture


def stitched(
    cells_of: Callable[[Picture], Array], picture: Picture, stride: int, shifts: int
) -> Array:
    """Channels x rows x columns, on a grid that is `shifts` times finer, for its square in runs.

    `shifts` must divide the network's `stride`.
    """
    step = stride // shifts
    height, width = picture.shape[:2]
    # Each run's cells are centred on the finer cells that they stand for.
    margin = (stride - step) // 2
    padded = cv2.copyMakeBorder(picture, margin, stride, margin, stride, cv2.BORDER_REPLICATE)
    fine = np.empty(0)
    for row, column in product(range(shifts), repeat=2):
        cells = cells_of(padded[row * step :, column * step :][:height, :width])
        if not fine.size:
            fine = np.empty((len(cells), *np.multiply(cells.shape[1:], shifts)), cells.dtype)
        fine[:, row::shifts, column::shifts] = cells
    return fine
