"""How each network sees a made-up ride, and how often each event happens in it."""

from collections.abc import Mapping
from dataclasses import dataclass

from leftbehind.vision.types import Size


@dataclass(frozen=True)
class Framing:
    size: Size
    # The range of lengths that the whole cabin's long side would have at this scale.
    frame_px: tuple[float, float]
    thing_px: tuple[float, float]
    # A close-up has its subject near the middle, usually at the size that refine frames it.
    close_up: bool
    events: Mapping[str, float]
    # How often a few small things join in.
    trinkets: float = 0


_RIDES = {
    "nothing": 22,
    "add": 34,
    "remove": 12,
    "replace": 12,
    "nudge": 4,
    "turn": 3,
    "person": 13,
}
WHOLE_CABIN = Framing(Size(320, 256), (330, 560), (11, 140), False, _RIDES, trinkets=0.55)
CLOSE_UP = Framing(
    Size(192, 192),
    (280, 1200),
    (20, 170),
    True,
    _RIDES | {"decoy": 22, "remove": 5, "replace": 20},
    trinkets=0.2,
)
FULL_SIZE_CABIN = Framing(Size(192, 192), (560, 720), (18, 200), False, _RIDES, trinkets=0.4)
DETECTOR_VIEW = Framing(Size(160, 160), (240, 1000), (24, 130), True, {"add": 88, "person": 12})
