import numpy as np
import pytest

from leftbehind.evaluation.scoring import claims, mark, mark_ride, summarise
from leftbehind.results import inconclusive, item_of
from leftbehind.training.labelled import LabelledPair
from leftbehind.v1.result_pb2 import (
    REASON_BLURRED,
    REASON_TOO_DARK,
    VERDICT_CLEAR,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    PairResult,
)
from leftbehind.vision.boxes import Box
from leftbehind.vision.regions import Outline

ITEM, EITHER = Box(10, 10, 30, 30), Box(60, 60, 90, 90)


def pair(kind):
    mask = np.zeros((100, 100), np.uint8)
    mask[ITEM.slices], mask[EITHER.slices] = 255 * (kind == "added"), 128
    return LabelledPair(b"", b"", kind, mask)


def result(verdict, *boxes):
    corners = [[[x1, y1], [x2 - 1, y1], [x2 - 1, y2 - 1], [x1, y2 - 1]] for x1, y1, x2, y2 in boxes]
    items = [item_of(Outline((np.int32(ring),)), 1) for ring in corners]
    return PairResult(verdict=verdict, items=items, width=100, height=100)


@pytest.mark.parametrize(
    ("answer", "iou", "found", "missed"),
    [
        (result(VERDICT_ITEMS, ITEM), 1, 1, 0),
        (result(VERDICT_ITEMS, ITEM, EITHER), 1, 1, 0),
        (result(VERDICT_ITEMS, Box(10, 10, 15, 30)), 0.25, 0, 0),
        (result(VERDICT_ITEMS, Box(0, 0, 50, 100)), 0.08, 0, 0),
        (result(VERDICT_OCCUPIED, ITEM), 0, 0, 0),
        (result(VERDICT_CLEAR), 0, 0, 1),
    ],
    ids=["exact", "and an excused one", "a sliver", "half the cabin", "no alert", "clear"],
)
def test_an_added_item(answer, iou, found, missed):
    marks = mark(pair("added"), answer)
    assert (marks["iou"], marks["found"], marks["missed"]) == ([iou], [found], [missed])


def test_an_alarm_is_false_unless_it_lies_where_either_answer_is_right():
    assert mark(pair("unchanged"), result(VERDICT_ITEMS, ITEM))["false_alarm"] == [True]
    assert "false_alarm" not in mark(pair("unchanged"), result(VERDICT_ITEMS, EITHER))


def test_outlines_weigh_by_set_and_verdicts_by_pair():
    good, bad = {"iou": [1.0], "missed": [0]}, {"iou": [0.0], "missed": [1]}
    assert summarise([("large", good)] * 3 + [("small", bad)])["all"] == {"iou": 50, "missed": 25}


def test_an_alert_for_something_else_is_not_right():
    elsewhere = result(VERDICT_ITEMS, Box(40, 0, 60, 20))
    assert mark(pair("added"), elsewhere)["right"] == [False]
    assert [
        c.true
        for c in claims(pair("added"), result(VERDICT_ITEMS, ITEM, EITHER, Box(40, 0, 60, 20)))
    ] == [True, False]


@pytest.mark.parametrize("kind", ["removed", "moved"])
def test_a_thing_that_went_or_moved_must_be_listed(kind):
    listed = result(VERDICT_CLEAR)
    getattr(listed, kind).extend(result(VERDICT_ITEMS, ITEM).items)
    assert mark(pair(kind), listed)["right"] == [True]
    assert mark(pair(kind), result(VERDICT_CLEAR))["right"] == [False]


def test_a_fault_needs_its_own_reason():
    dark, blurred = (
        mark(pair("too_dark"), inconclusive(r, "")) for r in (REASON_TOO_DARK, REASON_BLURRED)
    )
    assert dark == {"right": [True], "wrongly_clear": [False]}
    assert blurred == {"right": [False], "wrongly_clear": [False]}


@pytest.mark.parametrize(
    ("answers", "true_alerts", "alerted"),
    [
        ((result(VERDICT_ITEMS, ITEM), result(VERDICT_CLEAR)), [True], True),
        ((result(VERDICT_CLEAR), result(VERDICT_ITEMS, ITEM)), [False], False),
        ((result(VERDICT_ITEMS, ITEM), result(VERDICT_OCCUPIED)), [], False),
    ],
    ids=["the camera with the item", "the other camera", "outranked"],
)
def test_a_ride_s_alert_is_true_only_for_the_item(answers, true_alerts, alerted):
    marks = mark_ride([pair("added"), pair("unchanged")], answers)
    assert (marks["true_alerts"], marks["alerted"]) == (true_alerts, [alerted])
