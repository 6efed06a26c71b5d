import numpy as np
import pytest

from leftbehind.models.detector import Detection
from leftbehind.refine.naming import name_of, split_among, votes_for
from leftbehind.refine.second_look import Appearance
from leftbehind.refine.stage import LEAST_CONFIDENCE, MOST_CONFIDENCE_TO_CLEAR, decide
from leftbehind.refine.thing import Thing
from leftbehind.results import reason_name, verdict_name
from leftbehind.vision.boxes import Box
from leftbehind.vision.likeness import Imprint
from leftbehind.vision.regions import Outline, bounds
from tests.support.cabins import pixels, true_mask

SQUARE = np.int32([[0, 0], [9, 0], [9, 9], [0, 9]])
PHONE_IMPRINT, BAG_IMPRINT = (Imprint.of(pixels(s), true_mask(s)) for s in ("phone", "bag"))
TURNED_IMPRINT = Imprint.of(np.rot90(pixels("phone")) // 2, np.rot90(true_mask("phone")))
ALIKE, UNLIKE = np.eye(2)
PHONE = Appearance(ALIKE, PHONE_IMPRINT)
UNSURE = (LEAST_CONFIDENCE + MOST_CONFIDENCE_TO_CLEAR) / 2


def thing(appearance=PHONE, confidence=0.99, label="phone", area=100, x=0, vote=1):
    return Thing(Outline((SQUARE + np.int32([x, 0]),)), confidence, label, area, appearance, vote)


@pytest.mark.parametrize(
    ("appeared", "removed", "verdict", "counts"),
    [
        ([], [], "clear", (0, 0, 0)),
        ([thing()], [], "items", (1, 0, 0)),
        ([thing(confidence=0.1)], [], "clear", (0, 0, 0)),
        ([], [thing()], "clear", (0, 0, 1)),
        ([thing()], [thing(Appearance(ALIKE, TURNED_IMPRINT))], "clear", (0, 1, 0)),
        ([thing()], [thing(Appearance(UNLIKE, PHONE_IMPRINT))], "items", (1, 0, 1)),
        ([thing()], [thing(Appearance(ALIKE, BAG_IMPRINT))], "items", (1, 0, 1)),
        ([thing()], [thing(area=400)], "items", (1, 0, 1)),
        ([thing()], [thing(confidence=0.3)], "items", (1, 0, 0)),
        ([thing(), thing()], [thing()], "items", (1, 1, 0)),
        ([thing(None, label="person"), thing(x=50)], [], "occupied", (1, 0, 0)),
        ([thing(None, label="person"), thing(x=1)], [], "occupied", (0, 0, 0)),
        ([thing(None, label="person", area=20, vote=0.5), thing(x=50)], [], "items", (1, 0, 0)),
        ([thing(None, UNSURE, "person")], [], "inconclusive", (0, 0, 0)),
    ],
    ids=[
        "nothing",
        "added",
        "faint",
        "taken away",
        "moved, turned and dimmed",
        "another thing to the network",
        "another thing to the pixels",
        "a larger lookalike left",
        "perhaps moved",
        "one moved and its twin was added",
        "a person and their phone",
        "a person and their sleeve",
        "a phone and a speck like a person",
        "perhaps a person",
    ],
)
def test_verdicts(appeared, removed, verdict, counts):
    result = decide(appeared, removed)
    assert verdict_name(result.verdict) == verdict
    assert (len(result.items), len(result.moved), len(result.removed)) == counts


def test_doubt_is_not_clear():
    assert reason_name(decide([thing(confidence=UNSURE)], []).reason) == "uncertain_change"


WINDOW = Box(100, 100, 300, 300)
LEFT = Detection(Box(120, 140, 200, 200), 0.9, {"phone": 0.9, "wallet": 0.1})
RIGHT = Detection(Box(200, 140, 280, 200), 0.8, {"phone": 0.05, "wallet": 0.95})
BOTH = np.zeros((100, 100), bool)
BOTH[20:50, 10:90] = True


def test_touching_things_are_split_and_named_apart():
    parts = split_among(BOTH, [LEFT, RIGHT], WINDOW)
    assert [name_of(votes_for(part, [LEFT, RIGHT], WINDOW)) for part in parts] == [
        "phone",
        "wallet",
    ]
    assert np.array_equal(np.sum(parts, axis=0), BOTH)
    assert bounds(parts[0]).iou(Box(10, 20, 50, 50)) > 0.95


def test_a_thing_that_the_detector_does_not_see_stays_an_item():
    (part,) = split_among(BOTH, [], WINDOW)
    assert np.array_equal(part, BOTH)
    assert name_of(votes_for(part, [], WINDOW)) == "item"


def test_a_split_vote_gives_no_name():
    assert name_of(votes_for(BOTH, [LEFT, RIGHT], WINDOW)) == "item"
