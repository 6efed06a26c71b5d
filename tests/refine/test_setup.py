"""A camera's zones and the driver's things, through the whole analysis."""

import pytest

from leftbehind.known_things import known_thing
from leftbehind.pipeline import Pipeline
from leftbehind.results import outline_of, reason_name, verdict_name
from leftbehind.v1.analysis_pb2 import CameraSetup, Zone
from tests.support.cabins import retaken
from tests.support.scenes import cabin_with, with_cases, with_passenger

EMPTY = cabin_with()
LEFT, RIGHT = (290, 520), (680, 540)
LEFT_SEAT = CameraSetup(zones=[Zone(xy=[0, 0, 0.5, 0, 0.5, 1, 0, 1])])


@pytest.fixture(scope="module")
def compare():
    pipeline = Pipeline()
    return lambda after, setup, before=EMPTY: pipeline.compare(
        retaken(before), retaken(after, seed=1), setup
    )


@pytest.mark.parametrize(
    ("at", "verdict"), [(LEFT, "clear"), ((480, 530), "items"), (RIGHT, "items")]
)
def test_a_thing_counts_unless_it_lies_in_a_zone(compare, at, verdict):
    assert verdict_name(compare(cabin_with(("bag", at, 0)), LEFT_SEAT).verdict) == verdict


def test_the_driver_does_not_count_and_hides_neither_a_phone_nor_a_passenger(compare, test_data):
    driver = with_passenger(EMPTY, test_data, across=290)
    afters = (driver, with_cases(driver, (1, RIGHT, 20)), with_passenger(driver, test_data, 1, 520))

    verdicts = [verdict_name(compare(after, LEFT_SEAT).verdict) for after in afters]

    assert verdict_name(compare(driver, None).verdict) == "occupied"
    assert verdicts == ["clear", "items", "occupied"]


def test_stale_zones_rule_out_clear(compare):
    result = compare(EMPTY, CameraSetup(zones=LEFT_SEAT.zones, zones_are_stale=True))

    assert reason_name(result.reason) == "camera_moved"


@pytest.fixture(scope="module")
def drivers_phone(compare):
    showing = with_cases(EMPTY, (1, (480, 540), 70))
    (item,) = compare(showing, None).items
    thing = known_thing(retaken(showing), outline_of(item))
    thing.name = "phone"
    return CameraSetup(things=[thing])


@pytest.mark.parametrize(
    ("before", "added", "quiet", "items"),
    [
        ([], [(1, LEFT, 10)], 1, 0),
        ([], [(1, RIGHT, 200)], 1, 0),
        pytest.param([], [(2, RIGHT, 70)], 0, 1, id="another pattern"),
        pytest.param([], [(None, RIGHT, 70)], 0, 1, id="a black one"),
        pytest.param([], [(1, LEFT, 10), (None, RIGHT, 70)], 1, 1, id="it and a black one"),
        pytest.param([], [(1, LEFT, 10), (1, RIGHT, 70)], 0, 2, id="two of it"),
        pytest.param([(1, LEFT, 10)], [(1, RIGHT, 70)], 0, 1, id="it was there all along"),
    ],
)
def test_only_the_drivers_own_phone_is_quiet(compare, drivers_phone, before, added, quiet, items):
    result = compare(with_cases(EMPTY, *before, *added), drivers_phone, with_cases(EMPTY, *before))

    assert ([thing.known_as for thing in result.known], len(result.items)) == (
        ["phone"] * quiet,
        items,
    )
    assert verdict_name(result.verdict) == ("items" if items else "clear")
