import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftbehind.names import MAX_CAMERAS
from leftbehind.results import inconclusive, reason_name, verdict_name
from leftbehind.rides import record as rides
from leftbehind.rides.policy import Policy
from leftbehind.rides.verdict import decide, says_the_same
from leftbehind.v1 import result_pb2 as results
from leftbehind.v1.record_pb2 import RideRecord, StoredPhoto
from leftbehind.v1.result_pb2 import Item, PairResult
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening

POLICY = Policy(
    deadline_seconds=30,
    ride_timeout_seconds=1000,
    analysis_timeout_seconds=500,
    keep_photos_seconds=100,
    keep_rides_seconds=10_000,
)
START = 1e9
FINDINGS = {
    "clear": PairResult(verdict=results.VERDICT_CLEAR),
    "items": PairResult(verdict=results.VERDICT_ITEMS, items=[Item(label="phone")]),
    "occupied": PairResult(verdict=results.VERDICT_OCCUPIED),
    "dark": inconclusive(results.REASON_TOO_DARK, "night"),
    "blank": PairResult(),
}
STATES = [*FINDINGS, "silent", "no after", "no before", "frozen", "analysing"]


def add(record, camera, phase, take=1, content=None):
    name = f"{camera}-{phase}-{take}"
    photo = StoredPhoto(blob_key=name, sha256=(content or name).encode(), take=take)
    if rides.wants_photo(record, camera, phase, photo):
        return rides.add_photo(record, camera, phase, photo, START)
    return None


def finish(record, job, finding):
    job.analysis.result.CopyFrom(FINDINGS[finding])
    rides.add_analysis(record, job)


def ride_with(*states, opened=True, **opening):
    """One camera for each state, named 0, 1, ..."""
    record = RideRecord(ride_id="ride", create_time=START)
    names = [str(number) for number in range(len(states))]
    if opened:
        rides.open_ride(record, Opening(vehicle_id="cab", cameras=names, **opening))
    for camera, state in zip(names, states, strict=True):
        content = "same" if state == "frozen" else None
        if state not in ("silent", "no before"):
            add(record, camera, PHASE_BEFORE, content=content)
        if state not in ("silent", "no after"):
            job = add(record, camera, PHASE_AFTER, content=content)
            if state in FINDINGS:
                finish(record, job, state)
    return record


def outcome(record, seconds):
    ride = decide(record, POLICY, START + seconds)
    return "pending" if ride is None else reason_name(ride.reason) or verdict_name(ride.verdict)


def decided(record, seconds=0):
    record.result.CopyFrom(decide(record, POLICY, START + seconds))
    record.result.decide_time.FromSeconds(int(START + seconds))
    return record


@pytest.mark.parametrize(
    ("states", "seconds", "expected"),
    [
        (["clear", "clear"], 0, "clear"),
        (["clear", "dark"], 0, "too_dark"),
        (["dark", "items"], 0, "items"),
        (["items", "occupied"], 0, "occupied"),
        (["clear", "frozen"], 0, "camera_frozen"),
        (["blank"], 0, "analysis_failed"),
        (["items", "silent"], 29, "pending"),
        (["items", "silent"], 30, "items"),
        (["clear", "no after"], 30, "photo_missing"),
        (["no before"], 30, "photo_missing"),
        (["no after"], 999, "pending"),
        (["no after"], 1000, "photo_missing"),
        (["silent"], 1000, "photo_missing"),
        (["analysing", "silent"], 499, "pending"),
        (["analysing", "clear"], 500, "analysis_failed"),
    ],
)
def test_cameras_join_into_one_verdict(states, seconds, expected):
    assert outcome(ride_with(*states), seconds) == expected


def test_an_occupied_ride_still_lists_its_items_with_their_camera():
    ride = decide(ride_with("occupied", "items"), POLICY, START)

    assert list(ride.items) == [Item(label="phone", camera="1")]


def test_a_ride_can_set_its_own_deadline():
    assert outcome(ride_with("clear", "silent", deadline_seconds=0), 0) == "photo_missing"
    assert outcome(ride_with("clear", "silent", deadline_seconds=90), 89) == "pending"


def test_a_ride_that_was_never_opened_reports_items_but_is_never_clear():
    assert outcome(ride_with("clear", opened=False), 29) == "pending"
    assert outcome(ride_with("clear", opened=False), 30) == "photo_missing"
    assert outcome(ride_with("items", opened=False), 30) == "items"


def test_the_analysis_of_a_replaced_photo_does_not_count():
    record = ride_with("no after")
    first = add(record, "0", PHASE_AFTER)
    second = add(record, "0", PHASE_AFTER, take=2)

    finish(record, first, "clear")
    assert outcome(record, 0) == "pending"
    finish(record, second, "items")
    finish(record, first, "clear")
    assert outcome(record, 0) == "items"


def test_the_same_item_in_another_place_is_no_news_but_a_second_one_is():
    one, other = (decide(ride_with("items"), POLICY, START) for _ in range(2))

    other.items[0].box.x1 += 1
    assert says_the_same(one, other)
    other.items.append(other.items[0])
    assert not says_the_same(one, other)


RIDES = st.lists(st.sampled_from(STATES), min_size=1, max_size=MAX_CAMERAS)


@given(RIDES, st.booleans(), st.floats(0, 2000))
def test_clear_needs_every_camera_to_be_clear(states, opened, seconds):
    if not opened and set(states) == {"silent"}:
        return
    is_clear = outcome(ride_with(*states, opened=opened), seconds) == "clear"

    assert is_clear == (opened and set(states) == {"clear"})


@given(RIDES, st.booleans())
def test_timers_alone_bring_every_ride_to_a_verdict_and_then_to_its_end(states, opened):
    record, now = ride_with(*states, opened=opened), START
    while decide(record, POLICY, now) is None:
        now = POLICY.next_review_time(record, now)
    decided(record, now - START)
    while (later := POLICY.next_review_time(record, now)) is not None:
        now = later

    assert now == POLICY.record_end_time(record)


@given(st.permutations([(PHASE_BEFORE, 1), (PHASE_AFTER, 1), (PHASE_AFTER, 2)] * 2))
def test_the_highest_takes_are_analysed_in_any_order_of_arrival(arrivals):
    record = ride_with("silent")

    jobs = [job for phase, take in arrivals if (job := add(record, "0", phase, take))]

    assert jobs[-1].after_blob_key == f"0-{PHASE_AFTER}-2"
    assert len({job.after_blob_key for job in jobs}) == len(jobs)


@pytest.mark.parametrize(
    ("states", "goes_early"),
    [
        (["clear"], True),
        (["items"], False),
        (["dark"], False),
        (["occupied", "items"], False),
        (["occupied", "no after"], False),
    ],
)
def test_photos_go_early_only_if_nobody_can_still_need_them(states, goes_early):
    end_time = POLICY.photos_end_time(decided(ride_with(*states), 30))

    assert end_time == (START + 30 + POLICY.keep_photos_seconds if goes_early else None)


def test_an_occupied_rides_before_photo_waits_for_a_retake_that_is_hours_late():
    end_time = POLICY.photos_end_time(decided(ride_with("occupied"), 30))

    assert end_time == START + 30 + POLICY.ride_timeout_seconds


def test_photos_stay_while_a_retake_is_analysed():
    record = decided(ride_with("clear"))
    add(record, "0", PHASE_AFTER, take=2)

    assert POLICY.photos_end_time(record) is None
