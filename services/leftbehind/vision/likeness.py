"""Compares two things pixel by pixel, whatever their place, size, turn and tilt."""

from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.types import Array, Mask, Picture

RINGS, SPOKES = 14, 96
# In standard deviations of the thing's own pixels: a filled ellipse ends at 2.
REACH = 2.6
# Contrast, in log brightness, below which a surface counts as plain and not as a pattern.
PLAIN = 0.06


@dataclass(frozen=True)
class Imprint:
    """A thing stretched until it is as wide as long, and sampled on rings around its centre."""

    cover: Array
    log_colours: Array

    @classmethod
    def of(cls, picture: Picture, region: Mask) -> "Imprint":
        points = np.argwhere(region)[:, ::-1]
        variances, axes = np.linalg.eigh(np.cov(points.T, bias=True) + np.eye(2) / 12)
        stretch = axes @ np.diag(np.sqrt(variances)) @ axes.T
        angles = np.linspace(0, 2 * np.pi, SPOKES, endpoint=False)
        # Rings of equal area, so that every sample counts the same.
        radii = REACH * np.sqrt((np.arange(RINGS) + 0.5) / RINGS)
        grid = radii[:, None, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        where = (grid @ stretch + points.mean(axis=0)).astype(np.float32)

        # Blurring inside the thing alone forgives a rough outline and keeps the seat out.
        inside = region.astype(np.float32)
        layers: Array = np.dstack(
            [np.log(picture.astype(np.float32) + 12) * inside[..., None], inside]
        )
        layers = cv2.GaussianBlur(layers, (0, 0), 0.11 * float(variances.prod()) ** 0.25)
        samples = cv2.remap(layers, where[..., 0], where[..., 1], cv2.INTER_LINEAR)
        cover = samples[..., 3]
        return cls(cover, samples[..., :3] / np.maximum(cover, 0.01)[..., None])


def likeness(first: Imprint, second: Imprint) -> float:
    """Up to 1: how well both outline and pattern agree at the best turn, whatever the light."""
    turns = (np.arange(SPOKES)[:, None] + np.arange(SPOKES)) % SPOKES
    covers = second.cover[:, turns].swapaxes(0, 1)
    shared = np.minimum(first.cover, covers)
    outline = shared.sum((1, 2)) / (np.maximum(first.cover, covers).sum((1, 2)) + 1e-6)

    weight = (shared / (shared.sum((1, 2), keepdims=True) + 1e-6))[..., None]
    ours, theirs = (
        colours - (colours * weight).sum((1, 2), keepdims=True)
        for colours in (first.log_colours, second.log_colours[:, turns].swapaxes(0, 1))
    )
    agreeing, our_spread, their_spread = (
        (product * weight).sum((1, 2)).mean(axis=1) + PLAIN**2
        for product in (ours * theirs, ours * ours, theirs * theirs)
    )
    pattern = agreeing / np.sqrt(our_spread * their_spread)
    return float((outline * pattern).max())
