"""Connected regions of a mask, and their outlines in the pixels of a photo."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.types import Array, Mask, Plane, Size

# An outline keeps at most about this many corners, which bounds the size of a message.
MOST_CORNERS = 400


@dataclass(frozen=True)
class Outline:
    """Closed rings of (x, y) points. By the even-odd rule, a ring inside another is a hole."""

    rings: tuple[Array, ...]

    @classmethod
    def of_box(cls, box: Box) -> "Outline":
        left, top, right, bottom = box.x1, box.y1, box.x2 - 1, box.y2 - 1
        return cls(
            (np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.int32),)
        )

    @property
    def box(self) -> Box:
        x, y, width, height = cv2.boundingRect(np.concatenate(self.rings))
        return Box(x, y, x + width, y + height)

    def within(self, window: Box, size: Size) -> Mask:
        """The outline filled in, on a grid of `size` that spans `window` of the photo."""
        scale = np.divide(size, window.size)
        rings = [((ring + 0.5 - window[:2]) * scale - 0.5).round() for ring in self.rings]
        canvas = np.zeros(size[::-1], np.uint8)
        return cv2.fillPoly(canvas, [ring.astype(np.int32) for ring in rings], (1,)) > 0


def components(mask: Mask, most: int) -> Iterator[Mask]:
    """The `most` largest connected regions, largest first."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    for index in np.argsort(-stats[1:, cv2.CC_STAT_AREA], kind="stable")[:most]:
        yield labels == index + 1


def bounds(mask: Mask) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)


def grown(mask: Mask, pixels: int) -> Mask:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0


def trace(mask: Mask, window: Box) -> Outline:
    """The outline, in photo pixels, of a non-empty mask that spans `window` of the photo."""
    box = bounds(mask)
    scale = np.divide(window.size, Size.of(mask))
    # Contours run through the centres of edge pixels, which would shave off half a mask pixel.
    # That matters little to a large region, which is the costly kind to zoom.
    zoom = int(np.clip(min(np.ceil(scale.max()), 320 / max(box.size)), 1, 4))
    patch: Plane = np.pad(mask[box.slices].astype(np.uint8) * 255, 1)
    patch = cv2.resize(patch, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    contours, _ = cv2.findContours(
        (patch > 120).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    rings = []
    for contour in _simplified(list(contours)):
        points = ((contour[:, 0] + 0.5) / zoom + box[:2] - 1) * scale + window[:2]
        rings.append(np.clip(points, window[:2], np.subtract(window[2:], 1)).astype(np.int32))
    return Outline(tuple(rings))


def paint(outlines: Iterable[Outline], size: Size) -> Plane:
    """255 on the outlined pixels, 0 elsewhere."""
    canvas = np.zeros(size[::-1], np.uint8)
    for outline in outlines:
        cv2.fillPoly(canvas, list(outline.rings), (255,))
    return canvas


def _simplified(contours: list[Array]) -> list[Array]:
    contours = sorted(contours, key=cv2.contourArea, reverse=True)[: MOST_CORNERS // 10]
    tolerance = 0.6
    while True:
        rings = [cv2.approxPolyDP(contour, tolerance, closed=True) for contour in contours]
        if sum(map(len, rings)) <= MOST_CORNERS:
            return rings
        tolerance *= 1.5
