import numpy as np
import pytest

from leftbehind.models.labels import COCO_NAMES, LABELS
from leftbehind.refine.naming import name_of, votes_for
from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection, split_among
from leftbehind.vision.regions import bounds

NO_IDEA = dict.fromkeys(LABELS, 1 / len(LABELS))


def name(part, detections, recognised=NO_IDEA):
    return name_of(recognised, votes_for(part, detections, WINDOW))


WINDOW = Box(100, 100, 300, 300)
LEFT = Detection(Box(120, 140, 200, 200), 0.9, {"phone": 0.9, "wallet": 0.1})
RIGHT = Detection(Box(200, 140, 280, 200), 0.8, {"phone": 0.05, "wallet": 0.95})
BOTH = np.zeros((100, 100), bool)
BOTH[20:50, 10:90] = True


def test_touching_things_are_split_and_named_apart():
    parts = split_among(BOTH, [LEFT, RIGHT], WINDOW)
    assert [name(part, [LEFT, RIGHT]) for part in parts] == [
        "phone",
        "wallet",
    ]
    assert np.array_equal(np.sum(parts, axis=0), BOTH)
    assert bounds(parts[0]).iou(Box(10, 20, 50, 50)) > 0.95


def test_a_thing_that_the_detector_does_not_see_stays_an_item():
    (part,) = split_among(BOTH, [], WINDOW)
    assert np.array_equal(part, BOTH)
    assert name(part, []) == "item"


def test_a_split_vote_gives_no_name():
    assert name(BOTH, [LEFT, RIGHT]) == "item"


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"cane": 0.9, "crutch": 0.1}, "cane"),
        ({"cane": 0.5, "crutch": 0.5}, "wallet"),
        (dict.fromkeys([*COCO_NAMES[:-6], *"abcde"], 0) | {"sofa": 1}, "wallet"),
        ({"Phone": 0.9, "crutch": 0.1}, "phone"),
        (dict.fromkeys(COCO_NAMES, 0) | {"couch": 0.99, "cell phone": 0.01}, "wallet"),
    ],
)
def test_a_user_s_detector_names_what_it_is_sure_of(names, expected):
    detection = Detection(Box(120, 140, 280, 200), 0.9, names)
    assert name(BOTH, [detection], dict.fromkeys(LABELS, 0) | {"wallet": 1}) == expected


def test_coco_s_names_become_those_that_alerts_know():
    shares = dict.fromkeys(COCO_NAMES, 0) | {"handbag": 0.5, "backpack": 0.4, "chair": 0.1}
    assert name(BOTH, [Detection(Box(120, 140, 280, 200), 0.9, shares)]) == "bag"
