"""Tells the driver's registered things from a passenger's.

A false match calls a cabin clear, so the recogniser, the colours and the markings must all agree,
nothing may be left once the registered thing is pasted in, and the cabin may hold no second one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from leftbehind.known_things import sample_of
from leftbehind.models.labels import PERSON
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.moved import (
    LEAST_CONFIDENCE,
    LEAST_NETWORK_LIKENESS,
    MOST_PALETTE_GAP,
    explains,
)
from leftbehind.refine.recognition import Appearance
from leftbehind.refine.resegmentation import Networks, detect_in
from leftbehind.refine.second_look import CloseUp
from leftbehind.refine.thing import Findings, Thing
from leftbehind.v1.analysis_pb2 import KnownThing
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import regions_above
from leftbehind.vision.inpainting import painted_over
from leftbehind.vision.likeness import palette_gap, placing_onto
from leftbehind.vision.markings import markings_agreement
from leftbehind.vision.pair import Photo
from leftbehind.vision.windows import close_up_size, window_around

# Different things of one kind reach 0.73.
LEAST_MARKINGS_AGREEMENT = 0.82
# Low, since a twin that is only imagined costs an alert, and one that is missed hides an item.
LEAST_TWIN_LIKENESS = 0.48
MOST_TWIN_AREA_RATIO = 3.3
MOST_TWIN_LEADS = 12
# In sides of the thing's box, and at least as a share of the photo's long side.
TILE_SIDES, LEAST_TILE = 2.6, 0.22


def set_known_aside(
    findings: Findings, registered: Sequence[KnownThing], after: Photo, networks: Networks
) -> Findings:
    known: dict[str, Thing] = {}
    for thing, entry in product(findings.new, registered):
        if entry.name in known or thing in known.values() or not _may_be_known(thing):
            continue
        look = _look_of(networks.recogniser, entry.SerializeToString())
        if _matches(thing, look, networks.second_look):
            others = [*findings.new, *findings.moved]
            if not _has_twin(thing, [o for o in others if o is not thing], after, networks):
                known[entry.name] = thing
    new = [thing for thing in findings.new if thing not in known.values()]
    return replace(findings, new=new, known=known)


def _may_be_known(thing: Thing) -> bool:
    is_one_thing = thing.label != PERSON and not thing.parts
    return is_one_thing and thing.appearance is not None and thing.confidence >= LEAST_CONFIDENCE


@lru_cache(maxsize=64)
def _look_of(recogniser: OnnxNetwork, packed: bytes) -> Appearance:
    return Appearance(recogniser, *sample_of(KnownThing.FromString(packed)))


def _matches(thing: Thing, old: Appearance, second_look: OnnxNetwork) -> bool:
    new = thing.appearance
    assert new
    return (
        float(new.descriptor @ old.descriptor) >= LEAST_NETWORK_LIKENESS
        and palette_gap(new.imprint, old.imprint) <= MOST_PALETTE_GAP
        and _agreement(new, old) >= LEAST_MARKINGS_AGREEMENT
        and explains(old, thing, second_look)
    )


def _agreement(one: Appearance, other: Appearance) -> float:
    placing = placing_onto(one.imprint, other.imprint)
    return markings_agreement(one.picture, one.region, other.picture, other.region, placing)


def _has_twin(thing: Thing, others: Sequence[Thing], after: Photo, networks: Networks) -> bool:
    """The driver's own may have lain in view all along, which makes this one a passenger's."""
    own = thing.appearance
    assert own

    def is_alike(look: Appearance | None) -> bool:
        if look is None:
            return False
        likeness = (float(look.descriptor @ own.descriptor) + _agreement(own, look)) / 2
        return likeness >= LEAST_TWIN_LIKENESS

    return any(is_alike(other.appearance) for other in others) or any(
        is_alike(_look_in(box, after, networks))
        for box in _boxes_like(thing.outline.box, after, networks)
    )


def _boxes_like(own: Box, photo: Photo, networks: Networks) -> list[Box]:
    """Where else the detector sees a thing of about that size."""
    found = [
        detection
        for tile in _tiles(own, photo)
        for detection in detect_in(
            networks.detector, photo.crop(tile, networks.detector.size), tile
        )
        if detection.box.share_within(own) < 0.5
        and 1 / MOST_TWIN_AREA_RATIO < detection.box.area / own.area < MOST_TWIN_AREA_RATIO
    ]
    boxes: list[Box] = []
    for detection in sorted(found, key=lambda detection: -detection.score):
        if all(detection.box.iou(box) < 0.5 for box in boxes):
            boxes.append(detection.box)
    return boxes[:MOST_TWIN_LEADS]


def _tiles(own: Box, photo: Photo) -> Iterator[Box]:
    """Squares that overlap by half or more, so that a thing like this lies whole in one."""
    side = round(min(max(TILE_SIDES * max(own.size), LEAST_TILE * max(photo.size)), *photo.size))
    starts = (
        np.linspace(0, length - side, int(np.ceil(2 * (length - side) / side)) + 1, dtype=int)
        for length in photo.size
    )
    for left, top in product(*(each.tolist() for each in starts)):
        yield Box(left, top, left + side, top + side)


def _look_in(box: Box, photo: Photo, networks: Networks) -> Appearance | None:
    window = window_around(box, photo.size)
    size = close_up_size(window, photo.size)
    showing = photo.crop(window, size)
    without = painted_over(showing, box.shifted(-window.x1, -window.y1).rescaled(window.size, size))
    close_up = CloseUp.take(networks.second_look, window, without, showing)
    regions = regions_above(close_up.maps.appeared, 0.5)
    return Appearance(networks.recogniser, showing, regions[0][0]) if regions else None
