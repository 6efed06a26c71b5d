"""Reads an RTSP stream, a USB camera or a video file through PyAV."""

import ssl
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from leftbehind.cameras.addresses import CameraError, Source
from leftbehind.cameras.frames import Frame, StreamFrame
from leftbehind.vision.photos import MAX_PHOTO_PIXELS

SILENCE_SECONDS = 5
# Data can flow for this long before a key frame makes a whole picture of it.
_KEY_FRAME_SECONDS = 12
_RTSP = {
    # Over UDP, a lost packet smears the picture until the next key frame.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # The stream's description says all that is needed, and probing it takes seconds.
    "probesize": "32",
    "analyzeduration": "1",
    "tls_verify": "1",
    "ca_file": ssl.get_default_verify_paths().cafile or "",
}
# The driver gives the nearest size that the camera has.
_USB = {"video_size": "1280x720"}
_CAUSES = {
    av.error.HTTPUnauthorizedError: "it refused the user name or password",
    av.error.HTTPNotFoundError: "it has no stream at that path",
    av.error.InvalidDataError: "it is not a video that can be read",
}


def is_file(source: Source) -> bool:
    return isinstance(source, Path) and not source.is_char_device()


def video_frames(source: Source) -> Generator[Frame, None, None]:
    options: dict[str, Any]
    if is_file(source):
        # A playlist could otherwise name other files, or hosts.
        options = {"options": {"protocol_whitelist": "file"}}
    elif isinstance(source, Path):
        options = {"format": "v4l2", "options": _USB, "timeout": SILENCE_SECONDS}
    else:
        options = {"format": "rtsp", "options": _RTSP, "timeout": SILENCE_SECONDS}
    heard_time = time.monotonic()
    try:
        with av.open(source, "r", **options) as container:
            for frame in _whole_frames(container):
                yield frame
                heard_time = time.monotonic()
    except av.FFmpegError as error:
        # FFmpeg reports a timeout as whatever it was doing at the time.
        if time.monotonic() - heard_time >= SILENCE_SECONDS:
            raise CameraError(f"it sent nothing for {SILENCE_SECONDS} seconds") from None
        # The error's own text has the whole address.
        raise CameraError(_CAUSES.get(type(error), str(error.strerror).lower())) from None


def _whole_frames(container: InputContainer) -> Iterator[Frame]:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise CameraError("it has no video that can be read")
    stream, shrinker = container.streams.video[0], VideoReformatter()
    stream.codec_context.thread_count = 1
    stream.codec_context.options = {"max_pixels": str(MAX_PHOTO_PIXELS)}
    is_whole, whole_time = False, time.monotonic()
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.error.InvalidDataError:
            frames, is_whole = [], False
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            # Damage, which can look like an item, lasts until the next key frame.
            is_damaged = frame.is_corrupt or frame.decode_error_flags
            is_whole = (is_whole or frame.key_frame) and not is_damaged
            if is_whole:
                yield StreamFrame(frame, shrinker)
                whole_time = time.monotonic()
        if time.monotonic() - whole_time > _KEY_FRAME_SECONDS:
            raise CameraError(f"it sent no whole picture for {_KEY_FRAME_SECONDS} seconds")
