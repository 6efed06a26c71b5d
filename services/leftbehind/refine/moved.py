"""Tells a thing that only changed places from a new one.

A false match calls a cabin clear, while a missed one only raises an alert. So a match must pass
three tests: the recogniser's, the pixels', and a replay of the move for the second look.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np

from leftbehind.models.labels import PERSON
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.recognition import Appearance
from leftbehind.refine.second_look import CORE_PIXELS, CloseUp
from leftbehind.refine.thing import Findings, Thing
from leftbehind.vision.change_maps import core_of
from leftbehind.vision.likeness import DARK_OFFSET, likeness, palette_gap, placing_onto
from leftbehind.vision.photos import blend

LEAST_CONFIDENCE = 0.5
MOST_AREA_RATIO = 2.5
LEAST_NETWORK_LIKENESS = 0.62
PIXEL_WEIGHT, PALETTE_WEIGHT, MOST_PALETTE_GAP = 0.85, 3.8, 0.12
LEAST_SAMENESS = 0.9
MOST_LEFT_OVER = 0.5


def sort_out(
    appeared: Sequence[Thing], gone: Sequence[Thing], second_look: OnnxNetwork
) -> Findings:
    """Each old place explains at most one thing."""
    rated = [(_sameness(new, old), new, old) for new, old in product(appeared, gone)]
    moves: dict[Thing, Thing] = {}
    for sameness, new, old in sorted(rated, key=lambda match: -match[0]):
        if sameness < LEAST_SAMENESS or new in moves or old in moves.values():
            continue
        assert old.appearance
        if explains(old.appearance, new, second_look):
            moves[new] = old
    return Findings(
        new=[thing for thing in appeared if thing not in moves],
        moved=list(moves),
        removed=[thing for thing in gone if thing not in moves.values()],
    )


def _sameness(new: Thing, old: Thing) -> float:
    ours, theirs = new.appearance, old.appearance
    doubtful = min(new.confidence, old.confidence) < LEAST_CONFIDENCE
    resized = max(new.area, old.area) > MOST_AREA_RATIO * min(new.area, old.area)
    if ours is None or theirs is None or doubtful or resized or new.label == PERSON:
        return 0
    by_network = float(ours.descriptor @ theirs.descriptor)
    if by_network < LEAST_NETWORK_LIKENESS:
        return 0
    gap = min(palette_gap(ours.imprint, theirs.imprint), MOST_PALETTE_GAP)
    return by_network + PIXEL_WEIGHT * likeness(ours.imprint, theirs.imprint) - PALETTE_WEIGHT * gap


def explains(old: Appearance, thing: Thing, second_look: OnnxNetwork) -> bool:
    """Pastes the old thing into the new one's place, and asks whether anything has still appeared.

    This finds a phone that lies on a moved bag, which barely changes the look of the whole.
    """
    new, there = thing.appearance, thing.close_up
    assert new
    assert there
    placing = placing_onto(new.imprint, old.imprint)
    pasted = cv2.warpAffine(old.picture, placing, there.size) + DARK_OFFSET
    cover = cv2.warpAffine(cv2.blur(old.region.astype(np.float32), (3, 3)), placing, there.size)
    shared = (cover > 0.5) & new.region
    if not shared.any():
        return False
    relit = (
        pasted * np.median((there.showing[shared] + DARK_OFFSET) / pasted[shared], axis=0)
        - DARK_OFFSET
    )
    replayed = blend(there.without, relit.clip(0, 255).astype(np.uint8), cover)
    replay = CloseUp.take(second_look, there.window, replayed, there.showing)
    return core_of(replay.maps.appeared, new.region, CORE_PIXELS) < MOST_LEFT_OVER
