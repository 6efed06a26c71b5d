"""Tells a thing that only changed places from a new one."""

from collections.abc import Sequence
from itertools import product

from leftbehind.refine.thing import Thing
from leftbehind.vision.likeness import likeness

# A false match calls a cabin clear, while a missed one only raises an alert. So the network and
# the pixels must both agree, and even a barely trained network cannot hide an item.
LEAST_NETWORK_LIKENESS = 0.9
LEAST_PIXEL_LIKENESS = 0.65
MOST_AREA_RATIO = 2.2


def match_moved(appeared: Sequence[Thing], removed: Sequence[Thing]) -> dict[int, int]:
    """Maps the index of each thing that moved to that of its old place, which explains only one."""
    rated = [
        (_sameness(new, old), new_index, old_index)
        for (new_index, new), (old_index, old) in product(enumerate(appeared), enumerate(removed))
    ]
    matches: dict[int, int] = {}
    for sameness, new_index, old_index in sorted(rated, reverse=True):
        if sameness > 0 and new_index not in matches and old_index not in matches.values():
            matches[new_index] = old_index
    return matches


def _sameness(new: Thing, old: Thing) -> float:
    """0 unless they are surely one thing, and more the surer that is."""
    if new.appearance is None or old.appearance is None:
        return 0
    if max(new.area, old.area) > MOST_AREA_RATIO * min(new.area, old.area):
        return 0
    by_network = float(new.appearance.vector @ old.appearance.vector)
    if by_network < LEAST_NETWORK_LIKENESS:
        return 0
    by_pixels = likeness(new.appearance.imprint, old.appearance.imprint)
    return by_network + by_pixels if by_pixels >= LEAST_PIXEL_LIKENESS else 0
