from dataclasses import replace

import numpy as np
import pytest

from leftbehind.models.calibration import Calibration
from leftbehind.refine.decision import MOST_CONFIDENCE_TO_CLEAR, confidence_to_alert, decide
from leftbehind.refine.thing import Findings, Thing
from leftbehind.results import reason_name, verdict_name
from leftbehind.vision.regions import Outline

SQUARE = np.int32([[0, 0], [9, 0], [9, 9], [0, 9]])
UNSURE = (confidence_to_alert(0.5) + MOST_CONFIDENCE_TO_CLEAR) / 2
AS_IT_IS = Calibration()


def thing(confidence=0.99, label="phone", area=100, x=0, vote=1):
    return Thing(Outline((SQUARE + np.int32([x, 0]),)), confidence, label, area, person_vote=vote)


def decided(*new, calibration=AS_IT_IS, sensitivity=0.5):
    return decide(Findings(list(new), [], []), calibration, sensitivity)


@pytest.mark.parametrize(
    ("new", "verdict", "count"),
    [
        pytest.param([], "clear", 0, id="nothing"),
        pytest.param([thing()], "items", 1, id="added"),
        pytest.param([thing(0.1)], "clear", 0, id="faint"),
        pytest.param([replace(thing(), parts=(thing(), thing()))], "items", 2, id="two that touch"),
        pytest.param([thing(label="person"), thing(x=50)], "occupied", 1, id="a person's phone"),
        pytest.param([thing(label="person"), thing(x=1)], "occupied", 0, id="a person's sleeve"),
        pytest.param(
            [thing(label="person", area=20, vote=0.5), thing(x=50)],
            "items",
            1,
            id="a speck like a person",
        ),
        pytest.param([thing(UNSURE, "person")], "inconclusive", 0, id="perhaps a person"),
        pytest.param([thing(0.9, "person")], "occupied", 0, id="probably a person"),
        pytest.param([thing(0.9, "person"), thing(x=50)], "items", 1, id="and surely a phone"),
    ],
)
def test_verdicts(new, verdict, count):
    result = decided(*new)
    assert (verdict_name(result.verdict), len(result.items)) == (verdict, count)


def test_moved_and_surely_removed_things_are_listed_apart():
    result = decide(Findings([], [thing()], [thing(), thing(), thing(0.3)]), AS_IT_IS)
    assert (verdict_name(result.verdict), len(result.moved), len(result.removed)) == ("clear", 1, 2)


def test_doubt_is_not_clear_and_no_calibration_hides_an_item():
    assert reason_name(decided(thing(UNSURE)).reason) == "uncertain_change"
    assert verdict_name(decided(thing(), calibration=Calibration(1, -50)).verdict) == "items"


def test_an_item_carries_its_calibrated_confidence():
    (item,) = decided(thing(0.99), calibration=Calibration(0.5, 0)).items
    assert item.confidence == pytest.approx(99**0.5 / (1 + 99**0.5))


@pytest.mark.parametrize(("sensitivity", "verdict"), [(0, "inconclusive"), (1, "items")])
@pytest.mark.parametrize("confidence", [UNSURE, confidence_to_alert(0.5) + 0.01])
def test_sensitivity_trades_alerts_for_doubt_and_never_for_clear(confidence, sensitivity, verdict):
    assert verdict_name(decided(thing(confidence), sensitivity=sensitivity).verdict) == verdict
