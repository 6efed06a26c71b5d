"""Stand-ins for a before photo, and items that nobody has picked up."""

from contextlib import asynccontextmanager, closing

import pytest

from leftbehind.cameras.trigger import Step
from leftbehind.results import inconclusive
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.v1.result_pb2 import REASON_TOO_DARK, VERDICT_ITEMS, Box, Item, PairResult
from leftbehind.watch.spool import Spool
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, OCCUPIED, PHONE
from tests.support.redis_server import queued
from tests.support.services import stored_photos
from tests.support.waiting import eventually

DARK = inconclusive(REASON_TOO_DARK, "night")
ELSEWHERE = PairResult(verdict=VERDICT_ITEMS, items=[Item(box=Box(x1=80, y1=9, x2=99, y2=30))])


async def whole_ride(fleet, number, finding=CLEAR, counted=True):
    """Its after photo has its number as a seed."""
    await fleet.open(ride=f"r{number}", ride_number=number if counted else None)
    await fleet.photograph(finding, take=number, ride=f"r{number}")
    await fleet.alerts()


async def ride_without_before(fleet, number, finding=None, counted=True):
    """The seed of the photo that stood in, if any, and the result."""
    ride, seed = f"r{number}", None
    opening = {"contact": "Ada", "deadline_seconds": 0, "ride_number": number if counted else None}
    await fleet.open(ride=ride, **opening)
    await fleet.http.put(f"{ride}/photos/left/after", content=noise_photo(number))
    await fleet.alerts()
    if await queued(fleet.context.redis, PREPROCESS):
        photo = await fleet.context.blobs.get((await fleet.analyse(finding)).before_blob_key)
        seed = next(seed for seed in range(20) if noise_photo(seed) == photo)
    await fleet.alerts()
    return seed, (await fleet.http.get(ride)).json()


async def test_the_last_empty_view_by_the_vehicles_count_stands_in_and_only_staff_are_told(fleet):
    for number, finding in ((3, CLEAR), (2, CLEAR), (4, OCCUPIED), (5, DARK)):
        await whole_ride(fleet, number, finding)

    seed, result = await ride_without_before(fleet, 6, PHONE)

    assert (seed, result["verdict"], result["owner_uncertain"]) == (3, "items", True)
    assert (result["contact"], result["cameras"][0]["stand_in"]) == (None, True)
    assert len(fleet.receiver.about("r6")) == 1


async def test_a_view_from_a_later_ride_never_does(fleet):
    await whole_ride(fleet, 3)

    seed, result = await ride_without_before(fleet, 2)

    assert (seed, result["reason"]) == (None, "photo_missing")


@pytest.mark.parametrize(
    ("counted", "finding", "verdict"),
    [(True, CLEAR, "clear"), (False, CLEAR, "inconclusive"), (False, PHONE, "items")],
)
async def test_with_no_count_it_can_show_an_item_but_not_promise_clear(
    fleet, counted, finding, verdict
):
    await whole_ride(fleet, 1, counted=counted)

    seed, result = await ride_without_before(fleet, 2, finding, counted)

    assert (seed, result["verdict"]) == (1, verdict)


async def test_the_true_before_photo_takes_its_place_and_names_the_owner(fleet):
    await whole_ride(fleet, 1)
    await ride_without_before(fleet, 2, PHONE)

    await fleet.http.put("r2/photos/left/before", content=noise_photo(9))
    await fleet.analyse(PHONE)

    result = (await fleet.alerts())[-1]
    assert (result["revision"], result["owner_uncertain"], result["contact"]) == (2, False, "Ada")


@pytest.mark.parametrize(("by_stand_in", "contact"), [(CLEAR, "Ada"), (PHONE, None)])
async def test_the_owner_is_certain_only_if_no_item_rests_on_a_stand_in(
    fleet, by_stand_in, contact
):
    await whole_ride(fleet, 1)
    await fleet.open(["left", "right"], contact="Ada", ride_number=2, deadline_seconds=2)
    await fleet.photograph(PHONE, "right", take=5)
    await fleet.http.put("r/photos/left/after", content=noise_photo(2))
    await fleet.analyse(by_stand_in)

    result = (await fleet.alerts())[-1]
    assert (result["owner_uncertain"], result["contact"]) == (contact is None, contact)


async def test_an_occupied_rides_after_photo_waits_for_the_true_before_photo(fleet):
    await whole_ride(fleet, 1)
    await ride_without_before(fleet, 2, OCCUPIED)

    await fleet.http.put("r2/photos/left/before", content=noise_photo(9))

    (job,) = await queued(fleet.context.redis, PREPROCESS)
    assert await fleet.context.blobs.get(job.after_blob_key) == noise_photo(2)


async def test_an_old_ride_does_not_bring_back_a_vehicle_that_was_deleted(running):
    async with running(keep_photos_seconds=1) as fleet:
        await whole_ride(fleet, 1)
        await fleet.call("delete_vehicle", "cab-7")

        await eventually(lambda: not stored_photos(fleet.context))
        assert (await fleet.api.get("vehicles/cab-7")).status_code == 404


async def test_a_vehicles_retake_for_a_closed_ride_becomes_a_ride_of_its_own(running, tmp_path):
    async with running(keep_photos_seconds=0.1, deadline_seconds=0.1) as fleet:
        await whole_ride(fleet, 1)
        await eventually(lambda: len(stored_photos(fleet.context)) == 1)
        with closing(Spool(tmp_path / "cab-7.sqlite", print)) as spool:
            spool.add(Step("r1", 1, ("left",), 2, {"left": noise_photo(2)}))
        flags = ("watch", "--vehicle=cab-7", f"--spool={tmp_path}")

        refused, sent = await fleet.command(*flags, api_key="wrong"), await fleet.command(*flags)

        assert (refused.returncode, sent.returncode) == (1, 0)
        await fleet.analyse(PHONE)
        assert [alert["verdict"] for alert in await fleet.alerts()] == ["clear", "items"]


@asynccontextmanager
async def with_forgotten_rides(running):
    async with running(keep_photos_seconds=0.1, keep_rides_seconds=0.3) as fleet:

        async def is_forgotten():
            await fleet.alerts()
            return not await fleet.context.redis.keys("leftbehind:ride:*")

        for number in (1, 2):
            await whole_ride(fleet, number)
            await eventually(is_forgotten)
        await fleet.alerts()
    async with running() as fleet:
        yield fleet


async def test_one_photo_a_camera_outlasts_the_rides(running):
    async with with_forgotten_rides(running) as fleet:
        assert len(stored_photos(fleet.context)) == 1
        assert (await ride_without_before(fleet, 3, CLEAR))[0] == 2


@pytest.mark.parametrize("call", [("erase_ride", "r2"), ("delete_vehicle", "cab-7")])
async def test_until_its_ride_is_erased_or_its_vehicle_deleted(running, call):
    async with with_forgotten_rides(running) as fleet:
        await fleet.call(*call)
        await fleet.alerts()

        assert stored_photos(fleet.context) == []
        assert not await fleet.context.redis.keys("leftbehind:view-holder:*")
        assert (await ride_without_before(fleet, 3))[0] is None


async def test_a_backup_brings_back_a_vehicles_settings_and_view(running, context, tmp_path):
    async with running() as fleet:
        await fleet.call("set_zones", "cab-7", "left", {"window": [(0, 0), (0.5, 0), (0, 0.5)]})
        await whole_ride(fleet, 1)
        as_it_was = await fleet.call("get_vehicle", "cab-7")
        assert (await fleet.command("backup", tmp_path / "backup")).returncode == 0
    await context.redis.flushall()
    for photo in tmp_path.glob("photos/*/*"):
        photo.unlink()

    async with running() as fleet:
        for added in (1, 0):
            done = await fleet.command("restore", tmp_path / "backup")
            assert f"{added} vehicles and 0 keys, of" in done.stdout

        assert await fleet.call("get_vehicle", "cab-7") == as_it_was
        assert (await ride_without_before(fleet, 2, CLEAR))[0] == 1


@pytest.mark.parametrize(
    ("own", "search", "is_gone"),
    [
        (CLEAR, CLEAR, True),
        (CLEAR, PHONE, False),
        (CLEAR, DARK, False),
        pytest.param(CLEAR, ELSEWHERE, False, id="it may have moved"),
        pytest.param(ELSEWHERE, ELSEWHERE, True, id="that is the later ride's own"),
    ],
)
async def test_an_item_stays_with_its_ride_which_notes_when_it_is_gone(fleet, own, search, is_gone):
    await whole_ride(fleet, 1, PHONE)
    await whole_ride(fleet, 2, own)

    job = await fleet.analyse(search, purpose="search")

    assert [alert["ride_id"] for alert in await fleet.alerts()] == ["r1", "r2"]
    assert await fleet.context.blobs.get(job.after_blob_key) == noise_photo(2)
    (item,) = (await fleet.http.get("r1")).json()["items"]
    assert bool(item["gone_at"]) == is_gone
    await whole_ride(fleet, 3, PairResult(verdict=CLEAR.verdict, removed=PHONE.items))
    followed = [job.search.ride_id for job in await queued(fleet.context.redis, PREPROCESS)]
    assert ("r1" in followed) == (not is_gone)


async def test_an_item_that_stays_is_looked_for_ever_more_seldom(fleet):
    for number in range(1, 11):
        await whole_ride(fleet, number, PHONE if number == 1 else CLEAR)

    jobs = await queued(fleet.context.redis, PREPROCESS)

    photos = [await fleet.context.blobs.get(job.after_blob_key) for job in jobs]
    assert photos == [noise_photo(number) for number in (2, 4, 10)]
