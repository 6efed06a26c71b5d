"""Reads masks and cut-outs, as labelling tools and image editors save them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from leftbehind.pair_folders import FolderError
from leftbehind.vision.types import Array, Plane

ADDED, EITHER = 255, 128


def read_rgba(path: Path) -> Array:
    try:
        with Image.open(path) as image:
            return np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    except (OSError, Image.DecompressionBombError) as error:
        raise FolderError(f"{path}: {error}") from error


def read_mask(path: Path) -> Plane:
    """`ADDED` on white, on any colour, on 1 among 0s or on what is opaque; `EITHER` on mid grey."""
    rgba = read_rgba(path)
    brightest, dullest, alpha = rgba[..., :3].max(axis=2), rgba[..., :3].min(axis=2), rgba[..., 3]
    if alpha.min() < 128:
        marked = alpha > 127
    elif brightest.max() == 1:
        marked = brightest == 1
    else:
        marked = (brightest >= 192) | (brightest - dullest >= 64)
    grey = (alpha > 127) & (dullest >= 64) & (brightest < 192) & (brightest - dullest < 64)
    return np.where(grey, EITHER, marked * ADDED).astype(np.uint8)
