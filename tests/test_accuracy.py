"""The default model on real photos of scenes that it was not trained on."""

import pytest

from leftbehind.pipeline import Pipeline
from leftbehind.training.evaluation import evaluate
from leftbehind.training.labelled import find_cases

# No scene of these sets is trained on; see tools/prepare_materials.
UNSEEN_SETS = [
    "gqcnn-workspace",
    "neg-shadow",
    "osd-emptied",
    "osd-removed",
    "osd-tabletop",
    "people-proxy",
]


@pytest.fixture(scope="module")
def figures(test_data):
    cases = [case for name in UNSEEN_SETS for case in find_cases(test_data / "data/pairs" / name)]
    return evaluate(cases, Pipeline().compare).figures["all"]


def test_items_are_found_and_outlined(figures):
    assert figures["iou"] >= 82
    assert figures["found"] >= 95
    assert figures["missed"] <= 1


def test_false_alarms_are_rare(figures):
    assert figures["false_alarm"] <= 6
    assert figures["cleared"] >= 90
