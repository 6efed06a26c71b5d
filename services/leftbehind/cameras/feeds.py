"""A source that can be asked for its newest frame at any time, and that reconnects by itself."""

import threading
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Protocol

from leftbehind.cameras.addresses import CameraError, Source
from leftbehind.cameras.frames import Frame
from leftbehind.cameras.video import is_file, video_frames
from leftbehind.cameras.web import web_frames

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 4
# What a file is taken to run at, where its frames have no times.
_FRAME_SECONDS = 0.04
_LONGEST_STEP_SECONDS = 3600


def frames_of(source: Source) -> Generator[Frame, None, None]:
    """Those of one connection. Raises CameraError."""
    if isinstance(source, Path) or source.startswith("rtsp"):
        return video_frames(source)
    return web_frames(source)


class Feed(Protocol):
    # Why it gives no frames, if it does not.
    problem: str
    has_ended: bool

    def take(self, seconds: float) -> Frame | None:
        """The newest frame that has not been taken, this long after the feed was opened."""

    def close(self) -> None: ...


def open_feed(source: Source) -> Feed:
    return FileFeed(source) if is_file(source) else LiveFeed(source)


class LiveFeed:
    """Decodes in a thread of its own, and holds a single frame however slowly it is asked."""

    def __init__(self, source: Source) -> None:
        self.problem, self.has_ended = "", False
        self._source = source
        self._newest: Frame | None = None
        self._taken: Frame | None = None
        self._closed = threading.Event()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def take(self, seconds: float) -> Frame | None:
        taken, self._taken = self._taken, self._newest
        return None if self._taken is taken else self._taken

    def close(self) -> None:
        self._closed.set()
        # One that is waiting for a silent camera ends by itself.
        self._reader.join(1)

    def _read(self) -> None:
        pause_seconds = _FIRST_PAUSE_SECONDS
        while not self._closed.is_set():
            try:
                with closing(frames_of(self._source)) as frames:
                    for frame in frames:
                        self._newest, self.problem = frame, ""
                        pause_seconds = _FIRST_PAUSE_SECONDS
                        if self._closed.is_set():
                            return
                self.problem = "its stream ended"
            except Exception as error:
                # Whatever a camera sends, the feed goes on. Another error's text may hold the URL.
                is_known = isinstance(error, CameraError)
                self.problem = str(error) if is_known else f"it failed ({type(error).__name__})"
            self._closed.wait(pause_seconds)
            pause_seconds = min(2 * pause_seconds, _LONGEST_PAUSE_SECONDS)


class FileFeed:
    def __init__(self, source: Source) -> None:
        self.problem, self.has_ended = "", False
        self._frames = frames_of(source)
        self._next = next(self._frames, None)
        if self._next is None:
            raise CameraError("it has no whole picture")
        self._next_seconds = 0.0

    def take(self, seconds: float) -> Frame | None:
        newest = None
        while self._next is not None and self._next_seconds <= seconds:
            newest, self._next = self._next, self._read()
            if self._next is not None:
                step = (self._next.seconds or 0) - (newest.seconds or 0)
                # Recordings that were joined start their clocks again.
                self._next_seconds += step if 0 < step < _LONGEST_STEP_SECONDS else _FRAME_SECONDS
        self.has_ended = self._next is None
        return newest

    def close(self) -> None:
        self._frames.close()

    def _read(self) -> Frame | None:
        try:
            return next(self._frames, None)
        except CameraError as error:
            self.problem = str(error)
            return None
