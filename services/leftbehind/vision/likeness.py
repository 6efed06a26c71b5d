"""Compares two things pixel by pixel, whatever their place, size, turn and tilt."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.types import Array, Mask, Picture

RINGS, SPOKES = 14, 96
# In standard deviations of the thing's own pixels: a filled ellipse ends at 2.
REACH = 2.6
# Contrast, in log brightness, below which a surface counts as plain and not as a pattern.
PLAIN = 0.06
# Keeps noise in the dark from passing for contrast.
DARK_OFFSET = np.float32(12)
VIEW_SIDE, VIEW_REACH = 64, 3
HUE_AXES = np.array([[1, 0, -1], [0.5, -1, 0.5], [0.87, -0.5, -0.37]]).T


@dataclass(frozen=True)
class Imprint:
    """A thing stretched until it is as wide as long, and sampled on rings around its centre."""

    cover: Array
    log_colours: Array
    # How its hues spread around their mean, which the colour of the light leaves alone.
    palette: Array
    # A small view of the stretched thing's brightness, and the map from it to the picture.
    view: Array
    to_picture: Array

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
            [np.log(picture.astype(np.float32) + DARK_OFFSET) * inside[..., None], inside]
        )
        layers = cv2.GaussianBlur(layers, (0, 0), 0.11 * float(variances.prod()) ** 0.25)
        samples = cv2.remap(layers, where[..., 0], where[..., 1], cv2.INTER_LINEAR)
        cover = samples[..., 3]
        hues = np.log(picture[region].astype(np.float32) + DARK_OFFSET) @ HUE_AXES
        palette = np.percentile(hues - hues.mean(axis=0), [10, 30, 50, 70, 90], axis=0)
        log_colours = samples[..., :3] / np.maximum(cover, 0.01)[..., None]
        return cls(
            cover, log_colours, palette, *_view(picture, region, stretch, points.mean(axis=0))
        )


def _view(picture: Picture, region: Mask, stretch: Array, centre: Array) -> tuple[Array, Array]:
    linear = stretch * (2 * VIEW_REACH / VIEW_SIDE)
    to_picture = np.vstack(
        [np.column_stack([linear, centre - linear.sum(axis=1) * VIEW_SIDE / 2]), [0, 0, 1]]
    )
    levels = np.log(picture.mean(axis=2, dtype=np.float32) + DARK_OFFSET)
    # The step of a half makes the outline count even where the thing is plain.
    levels = (levels - levels[region].mean() + 0.5) * region
    levels = cv2.GaussianBlur(levels, (0, 0), max(0.7 * np.linalg.det(linear) ** 0.5, 0.5))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(levels, to_picture[:2], (VIEW_SIDE, VIEW_SIDE), flags=flags), to_picture


def placing_onto(first: Imprint, second: Imprint) -> Array:
    """The affine map that lays the second thing's picture onto the first's."""
    degrees = float(_likeness_by_turn(first, second).argmax()) * 360 / SPOKES
    turn: Array = cv2.getRotationMatrix2D((VIEW_SIDE / 2, VIEW_SIDE / 2), degrees, 1).astype(
        np.float32
    )
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3)
    # It raises if it cannot improve on the turn.
    with suppress(cv2.error):
        _, turn = cv2.findTransformECC(
            second.view, first.view, turn.copy(), cv2.MOTION_AFFINE, criteria
        )
    return np.asarray(
        first.to_picture @ np.vstack([turn, [0, 0, 1]]) @ np.linalg.inv(second.to_picture)
    )[:2]


def palette_gap(first: Imprint, second: Imprint) -> float:
    return float(np.abs(first.palette - second.palette).mean())


def likeness(first: Imprint, second: Imprint) -> float:
    """Up to 1: how well both outline and pattern agree at the best turn, whatever the light."""
    return float(_likeness_by_turn(first, second).max())


def _likeness_by_turn(first: Imprint, second: Imprint) -> Array:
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
    return np.asarray(outline * pattern)
