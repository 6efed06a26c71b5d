"""Watches one vehicle's cameras, and gives the steps of its rides."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from leftbehind.cameras.addresses import CameraError, Source, shown
from leftbehind.cameras.feeds import Feed, open_feed
from leftbehind.cameras.sights import Classifier, Sight
from leftbehind.cameras.trigger import BLIND_SECONDS, Step, Trigger
from leftbehind.cameras.video import is_file
from leftbehind.v1.vehicle_pb2 import (
    CAMERA_FAULT_BLOWN_OUT,
    CAMERA_FAULT_COVERED,
    CAMERA_FAULT_DARK,
    CAMERA_FAULT_FROZEN,
    CAMERA_FAULT_SILENT,
    CAMERA_FAULT_UNSPECIFIED,
    CameraFault,
)
from leftbehind.vision.usability import Fault
from leftbehind.vision.zones import Polygons

LOOK_SECONDS = 1 / 3
# What else keeps the trigger from using frames that come is that they never change.
_FAULTS = {
    Fault.TOO_DARK: CAMERA_FAULT_DARK,
    Fault.TOO_BRIGHT: CAMERA_FAULT_BLOWN_OUT,
    Fault.LENS_COVERED: CAMERA_FAULT_COVERED,
    None: CAMERA_FAULT_FROZEN,
}


class Lookout:
    def __init__(
        self, sources: Mapping[str, Source], classify: Classifier, trigger: Trigger
    ) -> None:
        self.trigger = trigger
        # By camera. They may be replaced at any time, from any thread.
        self.zones: Mapping[str, Polygons] = {}
        self._sources = sources
        self._classify = classify
        self._feeds: dict[str, Feed] = {}
        self._problems: dict[str, str] = {}
        self._seconds = 0.0

    def steps(self, stopping: threading.Event) -> Iterator[Step]:
        """Runs until told to stop, or until all its files end. Files alone run at full speed."""
        is_live = not all(map(is_file, self._sources.values()))
        with ExitStack() as feeds:
            for name, source in self._sources.items():
                try:
                    self._feeds[name] = open_feed(source)
                except CameraError as error:
                    raise CameraError(f"{shown(source)}: {error}") from None
                feeds.callback(self._feeds[name].close)
            start_time = time.monotonic()
            while not stopping.is_set():
                yield from self.trigger.look(self._seconds, dict(self._sights()))
                if all(feed.has_ended for feed in self._feeds.values()):
                    yield from self.trigger.finish(self._seconds)
                    return
                self._seconds += LOOK_SECONDS
                if is_live:
                    stopping.wait(start_time + self._seconds - time.monotonic())
                    self._seconds = time.monotonic() - start_time

    def new_problems(self) -> dict[str, str]:
        """What has changed since the last call: why a camera gives no frames, or an empty text."""
        told = self._problems
        self._problems = {name: feed.problem for name, feed in list(self._feeds.items())}
        return {name: text for name, text in self._problems.items() if text != told.get(name, "")}

    def faults(self) -> dict[str, "CameraFault.ValueType"]:
        """Why each camera has long shown nothing, or unspecified for one that shows the cabin."""
        faults = {}
        for name, presence in self.trigger.presences.items():
            latest = presence.latest
            if self._seconds - presence.seen_seconds < BLIND_SECONDS:
                faults[name] = CAMERA_FAULT_UNSPECIFIED
            elif self._seconds < BLIND_SECONDS:
                continue
            elif latest is None or self._seconds - latest.seconds >= BLIND_SECONDS / 2:
                faults[name] = CAMERA_FAULT_SILENT
            else:
                faults[name] = _FAULTS[latest.fault]
        return faults

    def _sights(self) -> Iterator[tuple[str, Sight]]:
        for name, feed in self._feeds.items():
            if (frame := feed.take(self._seconds)) is not None:
                earlier, zones = self.trigger.presences[name].latest, self.zones.get(name, ())
                yield name, Sight.of(frame, self._seconds, earlier, self._classify, zones)
