"""The markings inside a thing's outline, by which it can be told from another of its kind."""

from contextlib import suppress

import cv2
import numpy as np

from leftbehind.vision.types import Array, Mask, Picture, Size

# In units of the root of a thing's area: the finest and coarsest detail, and the rim left out.
FINE, COARSE, RIM = 0.025, 0.1, 0.06
# In log brightness.
MARKED = 0.04
# Large, so that the faint detail of a black thing, which is mostly noise and gloss, counts little.
DARK_OFFSET = np.float32(45)
# A plain phone's lens and logo, which every phone of its make has, cover less than this.
LEAST_MARKED_SHARE = 0.25
# In pixels. A sliver has no room for markings, only for its own edges.
_LEAST_CORE = 600
_ECC = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-3)


def markings(picture: Picture, region: Mask) -> tuple[Array, Mask]:
    """Each colour's detail, whatever the light, and the part of the region where it is valid."""
    unit = float(np.sqrt(region.sum()))
    inside = cv2.distanceTransform(np.pad(region, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    core = inside > max(RIM * unit, 1.5)
    weight = core.astype(np.float32)[..., None]
    layers = np.dstack([np.log(picture + DARK_OFFSET) * weight, weight])
    fine, coarse = (cv2.GaussianBlur(layers, (0, 0), s * unit) for s in (FINE, COARSE))
    fine, coarse = (each[..., :3] / (each[..., 3:] + 1e-6) for each in (fine, coarse))
    return (fine - coarse) * weight, core


def marked_share(picture: Picture, region: Mask) -> float:
    detail, core = markings(picture, region)
    return (
        float((np.abs(detail[core]).mean(axis=1) > MARKED).mean())
        if core.sum() >= _LEAST_CORE
        else 0
    )


def markings_agreement(
    picture: Picture, region: Mask, other: Picture, other_region: Mask, placing: Array
) -> float:
    """Their correlation, once `placing` has laid the other thing's picture onto the first's."""
    size = Size.of(picture)
    other, cover = (
        cv2.warpAffine(each, placing, size) for each in (other, other_region * np.uint8(1))
    )
    if not (shared := region & (cover > 0)).any():
        return 0
    (ours, core), (theirs, _) = (markings(each, shared) for each in (picture, other))
    # The placing went by outlines, which are never exact. It raises if it cannot do better.
    with suppress(cv2.error):
        first, second = (each.mean(axis=2) for each in (ours, theirs))
        guess, mask = np.eye(2, 3, dtype=np.float32), core * np.uint8(1)
        _, nudge = cv2.findTransformECC(first, second, guess, cv2.MOTION_AFFINE, _ECC, mask)
        theirs = cv2.warpAffine(theirs, nudge, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return float((ours * theirs).sum() / (np.sqrt((ours**2).sum() * (theirs**2).sum()) + 1e-6))
