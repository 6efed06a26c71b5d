"""The framing of close-ups, on which the second look was trained."""

from leftbehind.vision.boxes import Box
from leftbehind.vision.types import Size

# A window of this many times its subject's size, but never less than this share of the photo's
# long side.
CONTEXT = 1.6
LEAST_WINDOW = 0.175
CLOSE_UP_SIDE, WIDE_CLOSE_UP_SIDE = 192, 256


def window_around(box: Box, frame: Size) -> Box:
    return box.window(frame, CONTEXT, round(LEAST_WINDOW * max(frame)))


def close_up_size(window: Box, frame: Size) -> Size:
    side = WIDE_CLOSE_UP_SIDE if max(window.size) > 0.55 * max(frame) else CLOSE_UP_SIDE
    return window.size.with_area(side * side)
