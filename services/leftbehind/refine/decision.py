"""Gives a pair its verdict, from the things that appeared and went."""

from collections.abc import Iterable

from leftbehind.models.calibration import Calibration, chance_of, log_odds
from leftbehind.models.labels import PERSON
from leftbehind.refine.thing import Findings, Thing
from leftbehind.results import DEFAULT_SENSITIVITY, inconclusive, item_of
from leftbehind.v1.result_pb2 import (
    REASON_UNCERTAIN_CHANGE,
    VERDICT_CLEAR,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    Item,
    PairResult,
)

# All of these are before calibration, so that refitting it changes no verdict.
MIDDLE_CONFIDENCE_TO_ALERT = 0.94
# How far the whole range of sensitivity moves that, in log odds.
SENSITIVITY_SPAN = 6
# A low sensitivity turns alerts into doubt, but never doubt into `clear`.
MOST_CONFIDENCE_TO_CLEAR = 0.5
# Enough for what neither raises an alert nor holds one back: a removal, or a person alone.
LEAST_CONFIDENCE_TO_NOTE = 0.85
CERTAIN_PERSON = 0.75


def confidence_to_alert(sensitivity: float) -> float:
    shift = SENSITIVITY_SPAN * (sensitivity - 0.5)
    return chance_of(log_odds(MIDDLE_CONFIDENCE_TO_ALERT) - shift)


def decide(
    findings: Findings, calibration: Calibration, sensitivity: float = DEFAULT_SENSITIVITY
) -> PairResult:
    to_alert = confidence_to_alert(sensitivity)
    people, items = _people_and_items([t for t in findings.new if t.confidence >= to_alert])
    if people:
        result = PairResult(verdict=VERDICT_OCCUPIED)
    elif items:
        result = PairResult(verdict=VERDICT_ITEMS)
    elif any(t.label == PERSON and t.confidence >= LEAST_CONFIDENCE_TO_NOTE for t in findings.new):
        result = PairResult(verdict=VERDICT_OCCUPIED)
    elif any(thing.confidence > MOST_CONFIDENCE_TO_CLEAR for thing in findings.new):
        result = inconclusive(REASON_UNCERTAIN_CHANGE, "something changed that may be an item")
    else:
        result = PairResult(verdict=VERDICT_CLEAR)
    removed = (t for t in findings.removed if t.confidence >= LEAST_CONFIDENCE_TO_NOTE)
    result.items.extend(_items(items, calibration))
    result.moved.extend(_items(findings.moved, calibration))
    result.removed.extend(_items(removed, calibration))
    for listed, things in (
        (result.known, findings.known.items()),
        (result.dismissed, findings.dismissed),
    ):
        for name, thing in things:
            listed.append(item_of(thing.outline, calibration(thing.confidence), thing.label))
            listed[-1].known_as = name
    return result


def _people_and_items(things: list[Thing]) -> tuple[list[Thing], list[Thing]]:
    """`occupied` holds back the alert for an item, so a small, doubtful person must not cause it.

    Whatever lies within a person's box is more likely a hand or a sleeve than lost property.
    """
    items = [thing for thing in things if thing.label != PERSON]
    largest_item = max((item.area for item in items), default=0)
    people = [
        thing
        for thing in things
        if thing.label == PERSON
        and (thing.confidence * thing.person_vote >= CERTAIN_PERSON or thing.area > largest_item)
    ]
    boxes = [person.outline.box for person in people]
    return people, [i for i in items if all(i.outline.box.share_within(box) < 0.7 for box in boxes)]


def _items(things: Iterable[Thing], calibration: Calibration) -> list[Item]:
    parts = (part for thing in things for part in thing.parts or [thing])
    ranked = sorted(parts, key=lambda thing: (-thing.confidence, -thing.area))
    return [item_of(thing.outline, calibration(thing.confidence), thing.label) for thing in ranked]
