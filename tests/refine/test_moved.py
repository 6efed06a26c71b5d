"""The demo's bag changes seats, with and without something new."""

import cv2
import numpy as np
import pytest

from leftbehind.pipeline import Pipeline
from leftbehind.results import verdict_name
from leftbehind.vision.likeness import Imprint, placing_onto
from tests.support.cabins import iou, pixels, retaken, true_mask
from tests.support.scenes import SIZE, cabin_with, placing


@pytest.fixture(scope="module")
def compare():
    pipeline, before = Pipeline(), retaken(cabin_with(("bag", (280, 480), 0)))
    return lambda *things: pipeline.compare(before, retaken(cabin_with(*things), seed=1))


@pytest.mark.parametrize("degrees", [0, 40, 200])
def test_a_thing_that_only_moved_raises_no_alert(compare, degrees):
    result = compare(("bag", (680, 500), degrees))
    assert (verdict_name(result.verdict), len(result.moved), len(result.removed)) == ("clear", 1, 0)


@pytest.mark.parametrize("at", [(680, 510), (600, 560), (760, 540), (450, 600)])
def test_a_phone_on_or_near_a_moved_bag_is_an_item(compare, at):
    assert verdict_name(compare(("bag", (680, 500), 0), ("phone", at, 20)).verdict) == "items"


def test_one_old_place_explains_only_one_of_two_twins(compare):
    result = compare(("bag", (720, 520), 0), ("bag", (500, 260), 10))
    assert (verdict_name(result.verdict), len(result.moved)) == ("items", 1)


@pytest.mark.parametrize("degrees", [30, 100, 250])
def test_a_turned_thing_is_laid_back_onto_itself(degrees):
    picture, mask = pixels("bag"), true_mask("bag").astype(np.uint8)
    turned, turned_mask = (
        cv2.warpAffine(a, placing("bag", (600, 400), degrees), SIZE) for a in (picture, mask)
    )
    found = placing_onto(Imprint.of(turned, turned_mask > 0), Imprint.of(picture, mask > 0))
    assert iou(cv2.warpAffine(mask, found, SIZE) > 0, turned_mask > 0) > 0.95
