"""Pulling and watching when things go wrong. The test stands where the analysis does."""

import pytest

from leftbehind.capture import pulls
from leftbehind.capture import service as capture
from leftbehind.rides import pulls as rules
from leftbehind.rides.store import get_ride, ride_ids
from leftbehind.runtime.streams import PREPROCESS, PULLS
from leftbehind.runtime.timers import TIMERS_KEY
from leftbehind.vision.photos import shrink
from tests.support.cameras import SnapshotCamera
from tests.support.fleet import CLEAR, OCCUPIED
from tests.support.redis_server import queued
from tests.support.scenes import cabin_with, with_passenger
from tests.support.services import serving
from tests.support.waiting import eventually

EMPTY = shrink(cabin_with(), 480)


def break_down(call):
    call.reply(500, {})


@pytest.fixture
async def cameras(fleet, monkeypatch):
    monkeypatch.setattr(pulls, "_AGAIN_SECONDS", 0.1)
    with SnapshotCamera(EMPTY) as left, SnapshotCamera(EMPTY) as right:
        for name, camera in (("left", left), ("right", right)):
            await fleet.call("set_camera_source", "cab-7", name, camera.url)
        yield left, right


async def pulls_done(fleet):
    async def is_done():
        async with fleet.context.redis.pipeline() as both:
            waiting, timers = await both.xlen(PULLS.key).zrange(TIMERS_KEY, 0, -1).execute()
        return not waiting and not any(PULLS.key.encode() in timer for timer in timers)

    await fleet.alerts()
    await eventually(is_done)


async def test_a_start_says_why_it_cannot_pull(fleet):
    async def refusal():
        answer = await fleet.http.post("r/start", json={"vehicle_id": "cab-7"})
        return answer.status_code, answer.json()["error"]

    assert "no camera with a source" in (await refusal())[1]
    await fleet.call("set_camera_source", "cab-7", "left", "rtsp://127.0.0.1:9/", True)
    assert await refusal() == (409, "vehicle cab-7 has a trigger, which starts its rides")


async def test_calls_that_are_repeated_pull_once_and_a_camera_that_fails_is_asked_again(
    fleet, cameras, capfd
):
    cameras[1].answer = break_down
    for _ in range(2):
        await fleet.call("start_ride", "r", "cab-7")
    await eventually(lambda: len(cameras[1].authorizations) > 3)
    cameras[1].answer = None
    await pulls_done(fleet)
    for _ in range(2):
        await fleet.call("end_ride", "r")
    await pulls_done(fleet)

    assert len(await queued(fleet.context.redis, PREPROCESS)) == 2
    assert (await fleet.call("get_vehicle", "cab-7")).ride_number == 1
    logs = "".join(capfd.readouterr())
    assert "status 500" in logs
    assert "s3cret" not in logs


async def test_no_before_photo_is_taken_once_the_ride_has_ended(fleet, cameras):
    await fleet.call("end_ride", "r")
    await fleet.call("start_ride", "r", "cab-7")
    await pulls_done(fleet)

    views = (await get_ride(fleet.context.redis, "r")).views.values()
    assert [(view.before.take, view.after.take) for view in views] == [(0, 1)] * 2


async def test_nor_from_a_camera_that_comes_back_late(fleet, cameras, monkeypatch):
    monkeypatch.setattr(rules, "FRESH_SECONDS", 0.5)
    for camera in cameras:
        camera.answer = break_down
    await fleet.call("start_ride", "r", "cab-7")
    await pulls_done(fleet)
    for camera in cameras:
        camera.answer = None
    await fleet.call("end_ride", "r")

    (alert,) = await eventually(fleet.alerts)

    assert (alert["verdict"], alert["reason"]) == ("inconclusive", "photo_missing")
    (camera, _) = (await fleet.call("get_vehicle", "cab-7")).cameras
    assert camera.has_empty_view


async def pulled_ride(fleet):
    """The cameras, in the order in which their pairs wait for analysis."""
    await fleet.call("start_ride", "r", "cab-7", (), None, 0)
    await pulls_done(fleet)
    await fleet.call("end_ride", "r")
    await pulls_done(fleet)
    return [job.ride.camera for job in await queued(fleet.context.redis, PREPROCESS)]


async def test_a_camera_that_misses_the_retake_cannot_clear_the_ride(fleet, cameras):
    for camera in await pulled_ride(fleet):
        cameras[1].answer = break_down
        await fleet.analyse(OCCUPIED if camera == "left" else CLEAR)

    await fleet.analyse(CLEAR)
    assert [alert["verdict"] for alert in await fleet.alerts()][-2:] == ["occupied", "inconclusive"]
    cameras[1].answer = None
    await fleet.analyse(CLEAR)
    assert (await fleet.alerts())[-1]["verdict"] == "clear"


async def test_retakes_stop_when_the_next_ride_starts(fleet, cameras):
    for _ in await pulled_ride(fleet):
        await fleet.call("start_ride", "next", "cab-7")
        await fleet.analyse(OCCUPIED)
    await pulls_done(fleet)

    assert await queued(fleet.context.redis, PREPROCESS) == []


async def test_calls_that_come_rides_late_pull_nothing(fleet, cameras):
    for ride, number in (("forgotten", 6), ("next", 7), ("latest", 8), ("stale", 5)):
        await fleet.call("start_ride", ride, "cab-7", (), None, None, number)
    await pulls_done(fleet)
    asked = len(cameras[0].authorizations)

    for ride in ("forgotten", "stale"):
        await fleet.call("end_ride", ride)
    await pulls_done(fleet)

    assert len(cameras[0].authorizations) == asked
    assert not (await get_ride(fleet.context.redis, "stale")).views


async def test_a_photo_in_which_the_trigger_saw_somebody_is_never_clear(fleet, cameras, test_data):
    await fleet.call("start_ride", "r", "cab-7", ["left"])
    await pulls_done(fleet)
    cameras[0].picture = shrink(with_passenger(cabin_with(), test_data), 480)
    await fleet.call("end_ride", "r")
    await fleet.analyse(CLEAR)
    assert [alert["verdict"] for alert in await fleet.alerts()] == ["inconclusive"]

    cameras[0].picture = EMPTY
    await fleet.analyse(CLEAR)

    assert (await fleet.alerts())[-1]["verdict"] == "clear"


async def test_one_process_watches_a_vehicle_and_another_takes_over_mid_ride(
    running, context, test_data
):
    async def rides():
        return [await get_ride(context.redis, each) async for each in ride_ids(context.redis)]

    async def has_before_photo():
        return any(ride.views for ride in await rides())

    with SnapshotCamera(EMPTY) as camera:
        async with running() as first:
            await first.call("set_camera_source", "cab-7", "left", camera.url, True)
            await eventually(lambda: len(camera.authorizations) > 8)
            async with serving(capture.open_service, context):
                camera.picture = shrink(with_passenger(cabin_with(), test_data), 480)
                await eventually(has_before_photo)
            # A connection starts with two requests that have no login.
            assert camera.authorizations.count("") == 2
        camera.picture = EMPTY
        async with running() as second:
            await second.analyse(CLEAR)
            (alert,) = await second.alerts()

    assert (alert["verdict"], len(await rides())) == ("clear", 1)


async def test_a_watched_camera_that_shows_nothing_is_reported(fleet, monkeypatch):
    monkeypatch.setattr("leftbehind.cameras.lookout.BLIND_SECONDS", 2)

    async def faults():
        return [c["fault"] for c in (await fleet.api.get("camera-faults")).json()["cameras"]]

    async def become(expected):
        async def is_so():
            return await faults() == expected

        await eventually(is_so)

    with SnapshotCamera(EMPTY // 40) as camera:
        await fleet.call("set_camera_source", "cab-7", "left", camera.url, True)
        await become(["dark"])
        camera.answer = break_down
        await become(["silent"])
        camera.picture, camera.answer = EMPTY, None
        await become([])


async def test_status_says_when_there_is_no_room_to_watch_a_vehicle(running):
    async with running(max_watched_cameras=1) as fleet:
        for vehicle in ("cab-7", "cab-8"):
            await fleet.call("set_camera_source", vehicle, "left", "rtsp://127.0.0.1:9/", True)

        async def is_said():
            return "watches 1 vehicles" in str((await fleet.call("status")).problems)

        await eventually(is_said)
