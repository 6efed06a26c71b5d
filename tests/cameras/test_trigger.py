"""The trigger's rules, on frames that say in their first pixel what the classifier is to see."""

import json
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leftbehind.cameras.lookout import LOOK_SECONDS
from leftbehind.cameras.sights import Sight
from leftbehind.cameras.trigger import Step, Trigger

CABIN = np.random.default_rng(0).integers(40, 200, (64, 96, 3), np.uint8)
PERSON = np.random.default_rng(1).integers(20, 120, CABIN.shape, np.uint8)
# Whether a person is in the picture, and whether the classifier sees one.
STATES = {
    "empty": (0, 0),
    "person": (1, 1),
    "overlooked": (1, 0),
    "missed": (1, 0),
    "frozen": (0, 0),
}


@dataclass
class Frame:
    state: str
    seconds: float

    def small(self):
        if self.state == "dark":
            return np.zeros_like(CABIN)
        is_there, is_seen = STATES[self.state]
        picture = CABIN + np.uint8(0 if self.state == "frozen" else round(self.seconds * 3) % 2)
        if is_there:
            picture[10:, :60] = PERSON[10:, :60]
        if self.state == "missed":
            # The street has changed behind a window.
            picture[:10, 60:] //= 2
        picture[0, 0] = is_seen
        return picture

    def photo(self):
        return json.dumps([self.state, round(self.seconds, 1)]).encode()


def run(*scenes, last=None, occupied_verdicts=0, is_offline=False):
    """A scene is a state, or one for each camera with None for no frame, and then its seconds."""
    names = "ab"[: len(scenes[0]) - 1]
    trigger, steps, looks = Trigger("cab", names, last), [], 0
    for *states, seconds in scenes:
        for _ in range(round(seconds / LOOK_SECONDS)):
            now, looks = looks * LOOK_SECONDS, looks + 1
            sights = {
                name: Sight.of(
                    Frame(state, now), now, trigger.presences[name].latest, lambda p: p[0, 0, 0], ()
                )
                for name, state in zip(names, states, strict=True)
                if state
            }
            steps += trigger.look(now, sights)
            if not is_offline and (step := trigger.awaited):
                trigger.hear(step, step.take <= occupied_verdicts)
    return steps


def takes(steps):
    return [(step.number, step.take) for step in steps]


def shown(step, camera="a"):
    return json.loads(step.photos[camera])


ONE_RIDE, TWO_RIDES = [(1, 0), (1, 1)], [(1, 0), (1, 1), (2, 0), (2, 1)]
RIDE = [("empty", 20), ("person", 60)]


@pytest.mark.parametrize(
    ("scenes", "expected"),
    [
        ([*RIDE, ("empty", 3)], ONE_RIDE),
        (RIDE, [(1, 0)]),
        pytest.param([("empty", 5), ("person", 0.67)] * 9, [], id="a false flicker"),
        pytest.param([*RIDE, *[("empty", 1.5), ("person", 1)] * 9, ("empty", 3)], ONE_RIDE),
        pytest.param([("empty", 9), *[("person", 0.67), ("overlooked", 1)] * 9], [(1, 0)]),
        pytest.param([*RIDE, ("dark", 50), ("person", 9), ("empty", 3)], ONE_RIDE, id="a tunnel"),
        pytest.param([*RIDE, ("dark", 500), ("person", 9), ("empty", 3)], ONE_RIDE, id="night"),
        pytest.param([*RIDE, (None, 200), ("empty", 7)], ONE_RIDE, id="leaves in an outage"),
        pytest.param([*RIDE, ("overlooked", 15), ("person", 60)], [(1, 0)], id="sits still"),
        pytest.param(
            [*RIDE, ("empty", 8), ("person", 5), ("empty", 3)], [*ONE_RIDE, (1, 2)], id="leans in"
        ),
        pytest.param([*RIDE, ("empty", 8), ("person", 40), ("empty", 3)], TWO_RIDES, id="a rank"),
        pytest.param([*RIDE, ("empty", 40), ("person", 5), ("empty", 3)], TWO_RIDES, id="too late"),
        pytest.param([("empty", 9), (None, 20), ("empty", 9)], [], id="a short outage"),
        pytest.param([("empty", 9), ("dark", 90), ("empty", 11)], ONE_RIDE, id="an unseen ride"),
        pytest.param([("empty", 9), ("frozen", 200), ("empty", 11)], ONE_RIDE, id="a freeze"),
        pytest.param(
            [("empty", 9), (None, 90), ("person", 0.33), ("empty", 11)], ONE_RIDE, id="a glimpse"
        ),
        pytest.param(
            [
                ("empty", 9),
                ("dark", 90),
                ("empty", 3),
                ("person", 2),
                ("dark", 200),
                ("person", 2),
                ("empty", 1),
                ("dark", 3),
            ],
            ONE_RIDE,
            id="a light that is on while the door is open",
        ),
        pytest.param([("dark", 90), ("empty", 20)], [], id="a dark start"),
    ],
)
def test_rides_are_told_from_what_a_camera_shows(scenes, expected):
    assert takes(run(*scenes)) == expected


def test_the_before_photo_is_from_well_ahead_of_the_passenger_and_the_after_photo_from_behind():
    start, end = run(("empty", 70), ("person", 10), ("empty", 3))

    assert shown(start)[0] == shown(end)[0] == "empty"
    assert 70 - 41 <= shown(start)[1] <= 70 - 19
    assert shown(end)[1] >= 80 + 1
    assert (start.ride_id, start.cameras) == (end.ride_id, ("a",))


def test_the_next_ride_starts_from_a_photo_that_holds_what_the_last_one_left():
    _, end, start, _ = run(*RIDE, ("empty", 3), ("person", 40), ("empty", 3))

    assert start.photos == end.photos


def test_a_passenger_who_is_there_at_the_start_has_a_ride_with_no_before_photo():
    start, end = run(("person", 9), ("empty", 3))

    assert (start.photos, list(end.photos)) == ({}, ["a"])


def test_a_ride_goes_on_over_a_restart():
    (end,) = run(("person", 9), ("empty", 3), last=Step("old", 41, ("a",)))
    start, _ = run(*RIDE, ("empty", 3), last=end)

    assert (end.ride_id, end.take, start.number) == ("old", 1, 42)


def test_a_verdict_of_occupied_has_the_photo_taken_again_until_it_changes():
    steps = run(*RIDE, ("overlooked", 26), ("empty", 60), occupied_verdicts=3)

    assert takes(steps) == [(1, take) for take in range(5)]
    assert shown(steps[-1])[0] == "empty"


def test_but_not_for_ever():
    steps = run(*RIDE, ("empty", 400), ("person", 9), occupied_verdicts=100)

    assert shown(steps[-2])[1] < 80 + 300
    assert takes(steps)[-1] == (2, 0)


def test_one_camera_that_loses_the_passenger_does_not_end_the_ride_but_cannot_hold_it_up():
    ride = [("empty", "empty", 9), ("person", "empty", 9)]

    assert takes(run(*ride, (None, "empty", 50))) == [(1, 0)]
    assert list(run(*ride, (None, "empty", 70))[-1].photos) == ["b"]


def test_when_it_is_back_its_passenger_is_not():
    ride = [("empty", "empty", 9), ("person", "person", 9), ("person", None, 70)]

    assert takes(run(*ride, ("empty", None, 9), ("empty", "empty", 20))) == ONE_RIDE


def test_no_after_photo_is_from_before_an_outage():
    _, unseen = run(("empty", 20), (None, 300), ("empty", 11))
    _, seen = run(
        ("empty", "empty", 20), ("person", None, 120), ("empty", None, 1.4), ("empty", "empty", 3)
    )

    assert shown(unseen)[1] >= 320
    assert shown(seen, "b")[1] >= 140


@pytest.mark.parametrize("verdicts", [{"occupied_verdicts": 1}, {"is_offline": True}])
def test_a_ride_that_was_ended_on_a_missed_passenger_goes_on(verdicts):
    steps = run(*RIDE, ("missed", 3), ("person", 60), ("empty", 3), **verdicts)

    assert takes(steps) == [*ONE_RIDE, (1, 2)]


def test_but_with_no_verdict_the_next_passenger_still_has_a_ride():
    steps = run(*RIDE, ("empty", 5), ("person", 60), ("empty", 3), is_offline=True)

    assert takes(steps) == TWO_RIDES


def test_a_camera_that_freezes_during_the_ride_gives_its_before_photo_again():
    ride = [("empty", "empty", 9), ("person", "empty", 3), ("person", "frozen", 15)]
    start, end = run(*ride, ("empty", "frozen", 3))

    assert [end.photos[name] == start.photos[name] for name in "ab"] == [False, True]


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from([*STATES, "dark", None]), st.integers(1, 25)), max_size=8)
)
def test_whatever_is_seen_each_ride_starts_once_and_ends(scenes):
    steps = run(("empty", 1), *scenes, ("person", 2), ("empty", 25))

    assert steps[0].take == 0
    assert steps[-1].take >= 1
    for one, following in pairwise(steps):
        is_retake = (following.ride_id, following.take) == (one.ride_id, one.take + 1)
        assert is_retake or (one.take and (following.number, following.take) == (one.number + 1, 0))
