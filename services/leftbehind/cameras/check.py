"""Measures a camera, for whoever mounts it."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from leftbehind.cameras.addresses import CameraError, Source
from leftbehind.cameras.feeds import frames_of
from leftbehind.cameras.frames import Frame
from leftbehind.cameras.sights import Classifier, Sight, best
from leftbehind.cameras.video import is_file
from leftbehind.vision.pair import WORKING_AREA, Photo
from leftbehind.vision.photos import decode
from leftbehind.vision.texture import Surface, grey
from leftbehind.vision.types import Size
from leftbehind.vision.usability import LEAST_PIXELS, LEAST_SHARPNESS, Fault, View

# Each leaves a margin to what the analysis or the trigger can bear.
GOOD_SHARPNESS = 1.4 * LEAST_SHARPNESS
MOST_DARK_SHARE, MOST_BLOWN_SHARE = 0.6, 0.3
MOST_NOISE = 8
LEAST_FRAME_RATE = 2
MOST_DELAY_SECONDS = 3
_LOOK_SECONDS = 0.2
_CHOICES = 10
# The spread of a normal distribution, over the median of its absolute values.
_SPREAD_PER_MEDIAN = 1.483


@dataclass(frozen=True)
class Report:
    width: int
    height: int
    # From 0 to about 0.7.
    sharpness: float
    # The mean grey level, of 255, and the shares of pixels that are nearly black and white.
    brightness: float
    dark_share: float
    blown_share: float
    # In grey levels. None where a single frame came.
    noise: float | None
    frame_rate: float | None
    longest_gap_seconds: float | None
    # From asking to the first whole picture, which is what each pulled photo waits.
    delay_seconds: float
    occupied: bool
    advice: list[str]


def check_camera(source: Source, seconds: float, classify: Classifier) -> tuple[Report, bytes]:
    """The report and the best photo of that many seconds. Raises CameraError."""
    asked_time = time.monotonic()
    times: list[float] = []
    sights: list[Sight] = []
    with closing(frames_of(source)) as frames:
        for frame in frames:
            if not times:
                delay_seconds = time.monotonic() - asked_time
            times.append((frame.seconds or 0) if is_file(source) else time.monotonic())
            if not sights or times[-1] - sights[-1].seconds >= _LOOK_SECONDS:
                last = sights[-1] if sights else None
                sights = [*sights[1 - _CHOICES :], Sight.of(frame, times[-1], last, classify, ())]
            if times[-1] - times[0] >= seconds:
                break
    if not sights:
        raise CameraError("it has no whole picture")

    chosen = best(sights)
    photo = Photo(chosen.frame.photo(), "picture")
    view = View(photo.name, Surface(photo.resized(photo.size.with_area(WORKING_AREA))))
    span = times[-1] - times[0]
    report = Report(
        *photo.size,
        sharpness=view.sharpness,
        brightness=float(view.levels.mean()),
        dark_share=view.share_below(14),
        blown_share=1 - view.share_below(248),
        noise=_noise(sights[-2].frame, sights[-1].frame) if len(sights) > 1 else None,
        frame_rate=(len(times) - 1) / span if span > 0 else None,
        longest_gap_seconds=max((later - one for one, later in pairwise(times)), default=None),
        delay_seconds=delay_seconds,
        occupied=chosen.is_occupied,
        advice=[],
    )
    report.advice.extend(_advice(report, chosen.fault))
    return report, photo.data


def _noise(one: Frame, other: Frame) -> float | None:
    """From the difference of two frames. Its median passes over whatever moved."""
    first, second = (grey(decode(frame.photo())).astype(np.float32) for frame in (one, other))
    if first.shape != second.shape:
        return None
    difference = first - second
    spread = np.median(np.abs(difference - np.median(difference))) * _SPREAD_PER_MEDIAN
    return float(spread / np.sqrt(2))


def _advice(report: Report, fault: Fault | None) -> Iterator[str]:
    if report.dark_share > MOST_DARK_SHARE:
        yield "the picture is too dark: add light or infrared, or raise the exposure"
    elif report.blown_share > MOST_BLOWN_SHARE:
        yield "the picture is blown out: lower the exposure, or aim away from the windows"
    elif fault is not None:
        yield "the picture shows nothing: something covers the lens"
    elif report.sharpness < GOOD_SHARPNESS:
        yield "the picture is blurred: clean the lens, and focus on the seat"
    if Size(report.width, report.height).area < 2 * LEAST_PIXELS:
        yield "the picture has too few pixels to show keys: use 640x480 or more"
    if (report.noise or 0) > MOST_NOISE:
        yield "the picture is noisy: add light, or lower the gain"
    if (report.frame_rate or 0) < LEAST_FRAME_RATE:
        yield f"the trigger needs {LEAST_FRAME_RATE} frames a second or more"
    if report.delay_seconds > MOST_DELAY_SECONDS:
        yield "the first picture is slow to come: have the camera send a key frame every second"
