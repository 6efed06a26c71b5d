"""One picture from a camera, converted no further than its user needs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from leftbehind.vision.photos import decode, encode_jpeg
from leftbehind.vision.types import Picture, Size

SMALL_SIDE = 320
JPEG_QUALITY = 92


class Frame(Protocol):
    @property
    def seconds(self) -> float | None:
        """By the stream's own clock, if it has one."""

    def small(self) -> Picture: ...

    def photo(self) -> bytes: ...


@dataclass(frozen=True)
class Snapshot:
    data: bytes
    _small: Picture
    seconds: None = None

    @classmethod
    def of(cls, data: bytes) -> "Snapshot":
        """Raises PhotoError for a damaged one."""
        return cls(data, decode(data, SMALL_SIDE))

    def small(self) -> Picture:
        return self._small

    def photo(self) -> bytes:
        return self.data


@dataclass(frozen=True)
class StreamFrame:
    frame: VideoFrame
    # Shared by a stream's frames, since setting one up costs more than using it.
    shrinker: VideoReformatter

    @property
    def seconds(self) -> float | None:
        return self.frame.time

    def small(self) -> Picture:
        size = Size(self.frame.width, self.frame.height).fitted(SMALL_SIDE)
        small = self.shrinker.reformat(self.frame, *size, "rgb24", interpolation="AREA", threads=1)
        return self._upright(small)

    def photo(self) -> bytes:
        return encode_jpeg(self._upright(self.frame.reformat(format="rgb24")), JPEG_QUALITY)

    def _upright(self, rgb: VideoFrame) -> Picture:
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), round(self.frame.rotation / 90)))
