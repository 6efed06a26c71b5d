import asyncio

import grpc
import pytest

from leftbehind.capture import door
from leftbehind.client import ServerError
from leftbehind.runtime import connection
from leftbehind.runtime.errors import OutageError, OverloadError
from leftbehind.runtime.load import read_fullness
from leftbehind.runtime.parking import park_photo
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.streams import DELETIONS, NOTIFIER, REVIEWS, WEBHOOK
from leftbehind.runtime.timers import TIMERS_KEY
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, OCCUPIED, PHONE
from tests.support.services import with_settings
from tests.support.waiting import eventually

OPENING = {"vehicle_id": "cab-7", "cameras": ["left"]}


@pytest.fixture(autouse=True)
def exact_readings(monkeypatch):
    monkeypatch.setattr(door, "_FRESH_SECONDS", 0)


async def until_answered(status, request):
    async def answered():
        response = await request()
        return response.status_code == status and response

    return await eventually(answered)


async def test_a_long_backlog_refuses_new_rides_first_and_drops_nothing(running):
    async with running(max_backlog=5) as fleet:
        for ride in "abcdef":
            await fleet.open(ride=ride)
        for ride in "abcd":
            await fleet.upload(ride=ride)

        refusal = await fleet.http.put("new", json=OPENING)
        with pytest.raises(ServerError) as caught:
            await fleet.call("open_ride", "new", "cab-7", ["left"])
        await fleet.upload(ride="e")
        late = await fleet.http.put("f/photos/left/after", content=noise_photo(1))

        assert (refusal.status_code, late.status_code) == (429, 429)
        assert "waiting for analysis" in refusal.json()["error"]
        assert int(refusal.headers["retry-after"]) >= 1
        assert caught.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert caught.value.retry_seconds >= 1
        assert (await fleet.http.get("new")).status_code == 404
        for _ in range(5):
            await fleet.analyse(CLEAR)
        assert sorted(alert["ride_id"] for alert in await fleet.alerts()) == list("abcde")
        await fleet.open(ride="new")


async def test_redis_is_never_filled_and_even_a_full_one_drains(running, context):
    async with running(photo_store="redis") as fleet:
        await fleet.open()
        await fleet.upload()
        await eventually(lambda: _consumers_have_started(context))
        used = (await context.redis.info())["used_memory"]

        await context.redis.config_set("maxmemory", int(used * 1.2))
        assert "short of memory" in (await fleet.http.put("new", json=OPENING)).json()["error"]
        assert "errorstat_OOM" not in await context.redis.info("errorstats")

        await context.redis.config_set("maxmemory", 1)
        assert (await fleet.http.put("new", json=OPENING)).status_code == 429
        await context.redis.config_set("maxmemory", 0)
        await context.redis.xgroup_create("leftbehind:stream:preprocess", "workers", "0")
        await context.redis.config_set("maxmemory", 1)
        await fleet.analyse(PHONE)
        assert [alert["verdict"] for alert in await fleet.alerts()] == ["items"]
        assert (await fleet.http.delete("r")).status_code == 204


async def test_clear_rides_photos_make_room_and_evidence_stays(running, context):
    def photo(seed):
        return noise_photo(seed).ljust(50_000, b"\0")

    async def ride(name, finding):
        await until_answered(200, lambda: fleet.http.put(name, json=OPENING))
        for seed, phase in enumerate(("before", "after")):
            (
                await fleet.http.put(f"{name}/photos/left/{phase}", content=photo(seed))
            ).raise_for_status()
        await fleet.analyse(finding)

    budget = {"photo_store": "redis", "photo_budget_mb": 1}
    async with running(**budget) as fleet:
        await ride("case", PHONE)
        await ride("occupied", OCCUPIED)
        for number in range(20):
            await ride(f"clear-{number}", CLEAR)

        assert len(await fleet.alerts()) == 22
        retake = await fleet.http.put("occupied/photos/left/after?take=2", content=photo(2))
        assert retake.status_code == 200
        assert (await fleet.http.get("case/items/0/picture")).status_code == 200
        too_large = noise_photo(1).ljust(2**20, b"\0")
        assert (
            await fleet.http.put("case/photos/left/after?take=2", content=too_large)
        ).status_code == 429

    stored = [await context.redis.strlen(key) for key in await context.redis.keys("*:photo:*")]
    assert (await read_fullness(with_settings(context, **budget))).photos == sum(stored) / 2**20


async def test_uploads_under_way_hold_only_so_much_memory(fleet, context, monkeypatch):
    monkeypatch.setattr(door, "MAX_HELD_BYTES", 2**20)

    async def status(size):
        photo = noise_photo(0).ljust(size, b"\0")
        return (await fleet.http.put("r/photos/left/after", content=photo)).status_code

    assert [await status(size) for size in (2**20 + 1, 2**20, 2**20)] == [429, 200, 200]
    shared = door.Door(context)
    with shared.holding() as one, shared.holding() as another:
        one(2**20)
        with pytest.raises(OverloadError):
            another(1)
    with shared.holding("cab-7") as slow, pytest.raises(OverloadError, match="your photos"):
        slow(2**19 + 1)


async def test_with_no_replica_to_confirm_nothing_is_accepted_and_status_says_why(
    fleet, context, monkeypatch
):
    monkeypatch.setattr(connection, "_WAIT_MILLISECONDS", 10)
    monkeypatch.setattr(Settings, "confirming_replicas", 1)
    blobs = with_settings(context, photo_store="redis")

    async def is_said():
        return "capture: 0 of Redis's replicas" in str((await fleet.call("status")).problems)

    await eventually(is_said)
    await eventually(lambda: _is_shut(context))
    assert (await fleet.http.put("r", json=OPENING)).status_code == 503
    with pytest.raises(OutageError):
        await park_photo(blobs, b"photo")
    assert await context.redis.zcount(TIMERS_KEY, 1, "+inf") == 0


async def test_a_deadline_waits_for_a_photo_that_the_door_has_refused(running, context):
    async with running(max_backlog=2) as fleet:
        await fleet.open(["left", "right"], deadline_seconds=3)
        await fleet.open(ride="other")
        await fleet.upload()
        await fleet.upload(ride="other")
        await eventually(lambda: _is_shut(context))
        await asyncio.sleep(4)
        assert (await fleet.http.get("r")).json()["verdict"] == "pending"


async def _consumers_have_started(context):
    """Each makes its stream and its group, which a full Redis would refuse."""
    keys = [stream.key for stream in (NOTIFIER, REVIEWS, WEBHOOK, DELETIONS)]
    return await context.redis.exists(*keys) == len(keys) and all(
        [await context.redis.xinfo_groups(key) for key in keys]
    )


async def _is_shut(context):
    return not await context.redis.exists("leftbehind:door-open")
