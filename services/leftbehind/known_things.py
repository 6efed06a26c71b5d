"""One of the driver's things as it is stored: a small close-up and its outline."""

import numpy as np

from leftbehind.results import item_of, outlined
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, Analysis, Candidate, KnownThing
from leftbehind.vision.boxes import Box
from leftbehind.vision.inpainting import painted_over
from leftbehind.vision.markings import LEAST_MARKED_SHARE, marked_share
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import encode_jpeg
from leftbehind.vision.regions import Outline, trace
from leftbehind.vision.types import Mask, Picture

SAMPLE_AREA = 112 * 112
LEAST_BOX_SIDE = 16
# How much of each side of a photo is background, where no box says.
_BORDER = 0.08
_STAGE_AREA = 384 * 384


def known_thing(data: bytes, outline: Outline) -> KnownThing:
    photo = Photo(data, "the photo")
    window = outline.box.window(photo.size, 1.1, 32)
    size = window.size.with_area(SAMPLE_AREA, multiple=1)
    rings = item_of(trace(outline.within(window, size), Box.whole(size)), 1).outline
    return KnownThing(jpeg=encode_jpeg(photo.crop(window, size), 90), outline=rings)


def sample_of(thing: KnownThing) -> tuple[Picture, Mask]:
    return outlined(thing.jpeg, thing)


def is_too_plain(thing: KnownThing) -> bool:
    """To be told from another of its kind."""
    return marked_share(*sample_of(thing)) < LEAST_MARKED_SHARE


def thing_picture(thing: KnownThing) -> bytes:
    picture, region = sample_of(thing)
    picture = picture.copy()
    picture[~region] = 255
    return encode_jpeg(picture)


def without_box(data: bytes, box: Box | None) -> tuple[bytes, bytes, Analysis]:
    """A pair in which all that is in the box has appeared, and its analysis up to refine."""
    photo = Photo(data, "the photo")
    frame = photo.size
    if box is None:
        left, top = (round(_BORDER * side) for side in frame)
        box = Box(left, top, frame.width - left, frame.height - top)
    if min(box.size) < LEAST_BOX_SIDE or box.share_within(Box.whole(frame)) < 1:
        raise ValueError(
            f"the box must lie in the photo's {frame.width}x{frame.height} pixels, and have sides "
            f"of {LEAST_BOX_SIDE} or more"
        )
    window = box.window(frame, 2, 0)
    size = window.size.with_area(_STAGE_AREA, multiple=1)
    showing = photo.crop(window, size)
    box = box.shifted(-window.x1, -window.y1).rescaled(window.size, size)
    without = painted_over(showing, box)
    analysis = Analysis(width=size.width, height=size.height, after_to_before=np.eye(3).ravel())
    region = item_of(trace(np.ones((8, 8), bool), box), confidence=0.99)
    analysis.candidates.append(Candidate(change=CHANGE_APPEARED, region=region))
    return encode_jpeg(without, 95), encode_jpeg(showing, 95), analysis
