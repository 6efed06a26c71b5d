"""Keeps quiet about what staff have dismissed, where the same thing appears in the same place.

A false match calls a cabin clear. So the outlines must agree, and the second look must find
nothing new when it takes the dismissed thing's close-up for the before photo.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from leftbehind.dismissals import as_dismissed, shift_onto, shifted, window_of
from leftbehind.models.labels import PERSON
from leftbehind.refine.recognition import Appearance
from leftbehind.refine.resegmentation import Networks
from leftbehind.refine.second_look import CORE_PIXELS, CloseUp
from leftbehind.refine.thing import Findings, Thing
from leftbehind.v1.analysis_pb2 import Dismissal
from leftbehind.vision.change_maps import core_of
from leftbehind.vision.likeness import palette_gap
from leftbehind.vision.pair import Photo
from leftbehind.vision.regions import grown
from leftbehind.vision.types import Size

LEAST_OVERLAP = 0.65
# Far below what is an item elsewhere: a small thing that lies on a patterned one shows faintly.
MOST_LEFT_OVER = 0.06
LEAST_LIKENESS = 0.8
MOST_PALETTE_GAP = 0.12


def set_dismissed_aside(
    findings: Findings, dismissals: Sequence[Dismissal], after: Photo, networks: Networks
) -> Findings:
    if not dismissals:
        return findings
    new, quiet = [], []
    for thing in findings.new:
        # Staff dismiss touching things one by one, and they may be seen as one or as several.
        for parts in ([thing], thing.parts):
            matches = {part: _match(part, dismissals, after, networks) for part in parts}
            if any(matches.values()):
                quiet += [(name, part) for part, name in matches.items() if name]
                new += [part for part, name in matches.items() if not name]
                break
        else:
            new.append(thing)
    return replace(findings, new=new, dismissed=quiet)


def _match(thing: Thing, dismissals: Sequence[Dismissal], after: Photo, networks: Networks) -> str:
    if thing.label == PERSON:
        return ""
    return next((each.id for each in dismissals if _is_same(thing, each, after, networks)), "")


def _is_same(thing: Thing, dismissal: Dismissal, after: Photo, networks: Networks) -> bool:
    window = window_of(dismissal, after.size)
    if thing.outline.box.share_within(window) < 1:
        return False
    old, old_region = as_dismissed(dismissal)
    size = Size.of(old)
    now, region = after.crop(window, size), thing.outline.within(window, size)
    shift = shift_onto(old, now)
    old, old_region = shifted(old, shift), shifted(old_region.astype(np.uint8), shift) > 0
    if (region & old_region).sum() <= LEAST_OVERLAP * (region | old_region).sum():
        return False
    ours, theirs = (Appearance(networks.recogniser, picture, region) for picture in (now, old))
    if float(ours.descriptor @ theirs.descriptor) < LEAST_LIKENESS:
        return False
    if palette_gap(ours.imprint, theirs.imprint) > MOST_PALETTE_GAP:
        return False
    replay = CloseUp.take(networks.second_look, window, old, now)
    return core_of(replay.maps.appeared, grown(region, 2), CORE_PIXELS) < MOST_LEFT_OVER
