"""The demo's rendered cabins as pixels, and ways to save and spoil them."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from leftbehind.samples import PICTURES
from leftbehind.vision.photos import decode, encode_jpeg

MASKS = Path(__file__).parents[1] / "data" / "demo-masks"


def photo_bytes(scene="phone", side="after"):
    return (PICTURES / scene / f"{side}.jpg").read_bytes()


def pair_bytes(scene="phone"):
    return photo_bytes(scene, "before"), photo_bytes(scene, "after")


def pixels(scene="phone", side="after"):
    return decode(photo_bytes(scene, side))


def true_mask(scene):
    return np.asarray(Image.open(MASKS / f"{scene}.png").convert("L")) > 127


def saved(picture, kind="JPEG", **options):
    image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    buffer = io.BytesIO()
    image.save(buffer, kind, **({"quality": 92} if kind != "TIFF" else {}) | options)
    return buffer.getvalue()


def retaken(picture, noise=2.0, seed=0):
    """A JPEG of the picture, with a sensor's noise."""
    grain = np.random.default_rng(seed).normal(0, noise, picture.shape)
    return saved((picture + grain).clip(0, 255).astype(np.uint8))


def noise_photo(seed: int) -> bytes:
    """A small JPEG, for tests in which nothing looks at the pixels."""
    return encode_jpeg(np.random.default_rng(seed).integers(0, 256, (96, 128, 3), np.uint8))


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
