"""A dismissed thing as it is stored: a close-up of its place, with it and without it."""

import cv2
import numpy as np

from leftbehind.results import item_of, outlined
from leftbehind.v1.analysis_pb2 import Dismissal
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import decode, encode_jpeg, resize
from leftbehind.vision.regions import Outline, grown, trace
from leftbehind.vision.texture import evened, grey, texture
from leftbehind.vision.types import Array, Mask, Picture, Size
from leftbehind.vision.windows import close_up_size, window_around

# Enough to tell whether the thing is there, which is asked of every pair of photos.
GLANCE_AREA = 80 * 80
# How far a camera's mount may have given, as a share of the close-up's side.
SLACK = 0.08
LEAST_RESEMBLANCE = 0.3
LEAST_PIXELS = 9


def dismissal_of(before: bytes, after: bytes, outline: Outline) -> Dismissal | None:
    """None for a speck, which a close-up does not show."""
    photo, empty = Photo(after, "after photo"), Photo(before, "before photo")
    window = window_around(outline.box, photo.size)
    size = close_up_size(window, photo.size)
    without = empty.crop(window.rescaled(photo.size, empty.size), _glance(size))
    if (region := outline.within(window, size)).sum() < LEAST_PIXELS:
        return None
    return Dismissal(
        window=np.divide(window, photo.size * 2),
        showing=encode_jpeg(photo.crop(window, size), 85),
        without=encode_jpeg(without, 85),
        outline=item_of(trace(region, Box.whole(size)), 1).outline,
    )


def window_of(dismissal: Dismissal, frame: Size) -> Box:
    return Box(*(round(each) for each in np.multiply(dismissal.window, frame * 2)))


def as_dismissed(dismissal: Dismissal) -> tuple[Picture, Mask]:
    """The close-up, and the thing's region in it."""
    return outlined(dismissal.showing, dismissal)


def shift_onto(old: Picture, new: Picture) -> Array:
    """The small affine shift that lays an old close-up best onto a new one of its size."""
    across, down = (round(SLACK * side) for side in Size.of(old))
    ours, theirs = (evened(texture(grey(picture))) for picture in (old, new))
    fits = cv2.matchTemplate(theirs, ours[down:-down, across:-across], cv2.TM_CCOEFF_NORMED)
    left, top = cv2.minMaxLoc(fits)[3]
    return np.array([[1, 0, left - across], [0, 1, top - down]], np.float32)


def shifted(picture: Array, shift: Array) -> Array:
    return cv2.warpAffine(picture, shift, Size.of(picture), borderMode=cv2.BORDER_REPLICATE)


def is_still_there(dismissal: Dismissal, after: Photo) -> bool:
    """Whether the place looks more as it did with the thing than without. Doubt says no."""
    picture, region = as_dismissed(dismissal)
    size = _glance(Size.of(picture))
    now = after.crop(window_of(dismissal, after.size), size)
    place = grown(resize(region.astype(np.uint8) * 255, size) > 0, 2)

    def resemblance(old: Picture) -> float:
        pair = (texture(grey(each))[place] for each in (shifted(old, shift_onto(old, now)), now))
        ours, theirs = pair
        return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-6))

    without = resemblance(resize(decode(dismissal.without), size))
    return resemblance(resize(picture, size)) > max(without, LEAST_RESEMBLANCE)


def _glance(size: Size) -> Size:
    return size.with_area(GLANCE_AREA, multiple=1)
