"""Tells a thing that only changed places from a new one."""

from collections.abc import Sequence
from itertools import product

from leftbehind.refine.things import Thing

# Strict, because a false match calls a cabin clear while a missed one only raises an alert.
LEAST_LIKENESS = 0.9
MOST_AREA_RATIO = 2.0


def match_moved(appeared: Sequence[Thing], removed: Sequence[Thing]) -> dict[int, int]:
    """Maps the index of each thing that moved to that of its old place, which explains only one."""
    likenesses = [
        (float(new.appearance @ old.appearance), new_index, old_index)
        for (new_index, new), (old_index, old) in product(enumerate(appeared), enumerate(removed))
        if new.appearance is not None
        and old.appearance is not None
        and max(new.area, old.area) <= MOST_AREA_RATIO * min(new.area, old.area)
    ]
    matches: dict[int, int] = {}
    for likeness, new_index, old_index in sorted(likenesses, reverse=True):
        taken = new_index in matches or old_index in matches.values()
        if likeness >= LEAST_LIKENESS and not taken:
            matches[new_index] = old_index
    return matches
