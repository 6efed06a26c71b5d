"""What a dismissal hides, with the shipped model."""

import numpy as np
import pytest

from leftbehind.dismissals import dismissal_of, is_still_there
from leftbehind.pipeline import Pipeline
from leftbehind.results import outline_of, verdict_name
from leftbehind.v1.analysis_pb2 import CameraSetup
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Size
from tests.support.cabins import retaken
from tests.support.scenes import cabin_with, with_cases

BAG, PHONE = ("bag", (300, 430), 0), ("phone", (650, 520), 0)
EMPTY = cabin_with()


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline()


def dismissed(pipeline, picture):
    pair = retaken(EMPTY), retaken(picture, seed=1)
    (item,) = pipeline.compare(*pair).items
    dismissal = dismissal_of(*pair, outline_of(item))
    dismissal.id = "it"
    return dismissal


def outcome(pipeline, dismissal, after, before=EMPTY):
    setup = CameraSetup(dismissals=[dismissal])
    result = pipeline.compare(retaken(before, seed=2), retaken(after, seed=3), setup)
    return verdict_name(result.verdict), len(result.items), len(result.dismissed)


@pytest.fixture(scope="module")
def bag(pipeline):
    return dismissed(pipeline, cabin_with(BAG))


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture * (0.6, 0.55, 0.45),
        lambda picture: np.roll(picture, (5, -7), (0, 1)),
        lambda picture: resize(picture, Size(1920, 1440)),
    ],
    ids=["other light", "a loose mount", "another resolution"],
)
def test_it_is_quiet_and_taken_to_be_there_whatever_else_changes(pipeline, bag, change):
    before, after = change(EMPTY), change(cabin_with(BAG))

    assert outcome(pipeline, bag, after, before) == ("clear", 0, 1)
    assert is_still_there(bag, Photo(retaken(after), "after"))
    assert not is_still_there(bag, Photo(retaken(before), "after"))


@pytest.mark.parametrize(
    ("things", "quiet"),
    [
        ([BAG, PHONE], 1),
        ([BAG, ("phone", (300, 460), 20)], 0),
        ([("phone", (300, 430), 0)], 0),
        ([("bag", (620, 430), 0)], 0),
    ],
    ids=["a phone elsewhere", "a phone on it", "a phone in its place", "itself on another seat"],
)
def test_it_hides_nothing_else(pipeline, bag, things, quiet):
    verdict, _, hushed = outcome(pipeline, bag, cabin_with(*things))

    assert (verdict, hushed) == ("items", quiet)


@pytest.mark.parametrize("other", [2, None])
def test_nor_a_phone_of_the_same_shape_in_the_very_same_place(pipeline, other):
    own, theirs = (with_cases(EMPTY, (seed, (620, 520), 30)) for seed in (1, other))
    dismissal = dismissed(pipeline, own)

    assert outcome(pipeline, dismissal, own) == ("clear", 0, 1)
    assert outcome(pipeline, dismissal, theirs) == ("items", 1, 0)
