"""Describe surfaces, and make the patterns that they are painted with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Array = NDArray[np.floating[Any]]
Colour = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Material:
    """A surface, whose linear colour is either plain or an image."""

    colour: Colour | Array
    roughness: float = 0.6
    specular: float = 0.3
    metallic: float = 0.0
    sheen: float = 0.0


PLASTIC = Material((0.012, 0.012, 0.013), roughness=0.4)
STEEL = Material((0.8, 0.8, 0.8), roughness=0.33, metallic=0.85)
BRASS = Material((0.85, 0.62, 0.25), roughness=0.38, metallic=0.8)


def cloth(colour: Colour | Array) -> Material:
    """Return a matt fabric that brightens where it curves away."""
    return Material(colour, roughness=0.75, specular=0.06, sheen=0.06)


def noise(like: Array, size: float | tuple[float, float], seed: int = 0) -> Array:
    """Return noise of unit spread, with blobs of about `size` cells."""
    white = np.random.default_rng(seed).standard_normal(like.shape)
    spectrum = ndimage.fourier_gaussian(np.fft.rfft2(white), size, n=like.shape[1])
    field = np.fft.irfft2(spectrum, like.shape)
    return np.asarray((field - field.mean()) / field.std())


def ridge(distance: Array, width: float) -> Array:
    """Return 1 where the distance is zero, fading to 0 beyond `width`."""
    return np.asarray(np.exp(-((distance / width) ** 2)))


def step(distance: Array, width: float) -> Array:
    """Rise smoothly from 0 to 1 as the distance turns positive."""
    return np.asarray(0.5 + 0.5 * np.tanh(distance / width))


def tint(shade: Array, colour: Colour) -> Array:
    """Turn a brightness pattern into a colour image."""
    return np.asarray(np.clip(shade[..., None] * np.array(colour), 0, 1))


def box_distance(u: Array, v: Array, half_u: float, half_v: float, radius: float) -> Array:
    """Return the signed distance to a centred, rounded rectangle (negative inside)."""
    a, b = np.abs(u) - half_u + radius, np.abs(v) - half_v + radius
    outside = np.hypot(np.maximum(a, 0), np.maximum(b, 0))
    return np.asarray(outside + np.minimum(np.maximum(a, b), 0) - radius)
