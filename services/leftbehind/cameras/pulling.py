"""Takes one photo from a camera."""

import time
from contextlib import closing

from leftbehind.cameras.addresses import CameraError, Source
from leftbehind.cameras.feeds import frames_of
from leftbehind.cameras.sights import Classifier, Sight, best
from leftbehind.vision.zones import Polygons

_LOOK_SECONDS = 0.1
_LEAST_SECONDS = 0.2
# A door that shuts rocks the car and changes the light, which the exposure then follows.
_MOST_SECONDS = 2


def pull(source: Source, classify: Classifier, zones: Polygons) -> Sight:
    """A sharp frame, once the picture has settled. Raises CameraError."""
    sights: list[Sight] = []
    try:
        with closing(frames_of(source)) as frames:
            for frame in frames:
                now, last = time.monotonic(), sights[-1] if sights else None
                if last is not None and now - last.seconds < _LOOK_SECONDS:
                    continue
                sights.append(sight := Sight.of(frame, now, last, classify, zones))
                is_good = sight.is_settled and sight.fault is None
                if now - sights[0].seconds >= (_LEAST_SECONDS if is_good else _MOST_SECONDS):
                    break
    except CameraError:
        if not sights:
            raise
    if not sights:
        raise CameraError("its stream ended")
    return best(sights)
