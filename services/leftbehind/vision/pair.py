"""A before and an after photo, decoded no more often and no larger than their users need."""

import cv2
import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import Decoded, PhotoError, decode_at_least, resize, shrink
from leftbehind.vision.texture import Surface
from leftbehind.vision.types import Homography, Picture, Size

WORKING_AREA = 384 * 288
FIRST_DECODE_SIDE = 480
# No step gains from more detail than this, and it bounds the memory that a pair holds.
MOST_DETAIL_SIDE = 2048
# A JPEG decodes four times as cheaply at half size, and half of a 12-megapixel one is just short.
MOST_DECODE_SIDE = 1920


class Photo:
    def __init__(self, data: bytes, name: str) -> None:
        self.data = data
        self.name = name
        self._decoded: Decoded | None = None
        self._resized: dict[Size, Picture] = {}

    @property
    def size(self) -> Size:
        """The full size of the upright photo."""
        return self._at_least(FIRST_DECODE_SIDE).full_size

    def resized(self, size: Size) -> Picture:
        if size not in self._resized:
            self._resized[size] = resize(self._at_least(max(size)).pixels, size)
        return self._resized[size]

    def crop(self, window: Box, size: Size) -> Picture:
        return self.view(_placing(window, self.size), size, _frame_side(window, self.size, size))

    def view(self, to_photo: Homography, size: Size, frame_side: float) -> Picture:
        """Renders the part of the photo that `to_photo` maps a view onto, both in fractions.

        `frame_side` is how long the photo's long side would be at the view's scale.
        """
        pixels = self._at_least(round(frame_side / 1.2)).pixels
        while max(pixels.shape[:2]) >= 2 * frame_side:
            pixels = shrink(pixels, max(pixels.shape[:2]) // 2)
        return _warp(pixels, to_photo, size)

    def _at_least(self, long_side: int) -> Decoded:
        long_side = min(max(long_side, FIRST_DECODE_SIDE), MOST_DECODE_SIDE)
        held = self._decoded
        if held is None or max(held.pixels.shape[:2]) < min(long_side, max(held.full_size)):
            try:
                fresh = decode_at_least(self.data, long_side)
            except PhotoError as error:
                raise type(error)(f"{self.name}: {error}") from error
            held = self._decoded = Decoded(shrink(fresh.pixels, MOST_DETAIL_SIDE), fresh.full_size)
        return held


class PhotoPair:
    def __init__(self, before: bytes, after: bytes) -> None:
        self.before = Photo(before, "before photo")
        self.after = Photo(after, "after photo")
        self._aligned: dict[tuple[bytes, Size], Picture] = {}
        self._surfaces: dict[int, Surface] = {}

    def aligned(
        self, after_to_before: Homography, area: int = WORKING_AREA
    ) -> tuple[Picture, Picture]:
        """Both whole photos at about `area` pixels, with before laid onto after."""
        size = self.after.size.with_area(area)
        before, after = self.before.resized(size), self.after.resized(size)
        if np.array_equal(after_to_before, np.eye(3)):
            return before, after
        if (key := (after_to_before.tobytes(), size)) not in self._aligned:
            self._aligned[key] = _warp(before, after_to_before, size)
        return self._aligned[key], after

    def surfaces(self, after_to_before: Homography) -> tuple[Surface, Surface]:
        """Of the aligned photos."""
        before, after = pictures = self.aligned(after_to_before)
        for picture in pictures:
            if id(picture) not in self._surfaces:
                self._surfaces[id(picture)] = Surface(picture)
        return self._surfaces[id(before)], self._surfaces[id(after)]

    def close_up(
        self, after_to_before: Homography, window: Box, size: Size
    ) -> tuple[Picture, Picture]:
        """One window of the after photo, and the same place in the before photo."""
        frame = self.after.size
        to_before = after_to_before @ _placing(window, frame)
        before = self.before.view(to_before, size, _frame_side(window, frame, size))
        return before, self.after.crop(window, size)


def to_fractions(size: Size) -> Homography:
    """Maps a pixel's index to its centre, in fractions of the picture's width and height."""
    width, height = size
    return np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height], [0, 0, 1]])


def _placing(window: Box, frame: Size) -> Homography:
    """Maps fractions of a window to fractions of its frame."""
    (width, height), (left, top) = window.size, window[:2]
    in_pixels = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
    return np.asarray(np.diag([1 / frame.width, 1 / frame.height, 1]) @ in_pixels)


def _frame_side(window: Box, frame: Size, size: Size) -> float:
    return max(frame) * max(size) / max(window.size)


def _warp(pixels: Picture, to_source: Homography, size: Size) -> Picture:
    return cv2.warpPerspective(
        pixels,
        np.linalg.inv(to_fractions(Size.of(pixels))) @ to_source @ to_fractions(size),
        size,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
