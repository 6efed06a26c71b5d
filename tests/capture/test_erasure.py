import asyncio
from pathlib import Path

import pytest

from leftbehind.capture import intake
from leftbehind.client import Client
from leftbehind.runtime.leases import Leases
from leftbehind.runtime.packing import pack
from leftbehind.runtime.streams import NOTIFIER, PREPROCESS, REWRITES, WEBHOOK, ride_tag
from leftbehind.runtime.timers import TIMERS_KEY, timer_member
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import FileRewrite
from tests.support.cabins import noise_photo
from tests.support.fleet import PHONE
from tests.support.redis_server import send
from tests.support.services import stored_photos
from tests.support.waiting import eventually
from tests.support.webhook import API_KEY


async def rewritten_files(redis):
    """All that Redis has on disk, once the rewrite that is waiting has been done."""
    await redis.config_set("rdbcompression", "no")
    assert await redis.zadd(
        TIMERS_KEY, {timer_member(REWRITES.key, pack(FileRewrite())): 0}, xx=True, ch=True
    )
    folder = Path((await redis.config_get("dir"))["dir"], "appendonlydir")
    await eventually(lambda: not list(folder.glob("*.1.*")))
    return await asyncio.to_thread(lambda: b"".join(map(Path.read_bytes, folder.iterdir())))


@pytest.mark.parametrize("store", ["folder", "redis"])
async def test_one_call_leaves_nothing_of_a_ride_and_all_of_its_neighbour(
    running, context, receiver, store
):
    redis, receiver.status = context.redis, 500
    async with running(photo_store=store) as fleet:
        for ride in ("neighbour", "doomed"):
            await fleet.open(ride=ride, contact=f"contact of {ride}")
            job = await fleet.photograph(PHONE, ride=ride)
            await eventually(lambda ride=ride: len(receiver.about(ride)) > 1)
            transaction, result = Transaction(redis), await fleet.call("get_ride", ride)
            transaction.bury(WEBHOOK, pack(result), ride_tag(ride), "it failed", 600)
            await transaction.commit()
        for take in (2, 3):
            await fleet.upload(take=take, ride="doomed")
        (in_hand,) = await Leases(redis, PREPROCESS.key, 600, 600).take_new(1)

        assert (await fleet.http.delete("doomed")).status_code == 204

        assert len(stored_photos(context) + await redis.keys("*:photo:*")) == 2
        finishing = Transaction(redis)
        finishing.send(NOTIFIER, job)
        finishing.acknowledge(PREPROCESS, in_hand.id, in_hand.ride)
        await finishing.commit()
        assert [letter.ride_id for letter in await fleet.call("dead_letters")] == ["neighbour"]
        on_disk = await rewritten_files(redis)
        assert b"contact of neighbour" in on_disk
        assert b"doomed" not in on_disk
        assert (noise_photo(1) in on_disk) == (store == "redis")
        assert noise_photo(3) not in on_disk

        receiver.status = 204
        await eventually(lambda: receiver.about("neighbour")[-1].status == 204)
        assert {delivery.status for delivery in receiver.about("doomed")} == {500}


async def test_nothing_that_comes_late_brings_it_back(fleet, context):
    await fleet.open()
    job = await fleet.photograph(PHONE)
    await fleet.alerts()
    assert (await fleet.command("erase", "r", "not-yet-open", "r")).returncode == 0

    await send(context.redis, NOTIFIER, job)
    for ride in ("r", "not-yet-open"):
        opening = await fleet.http.put(ride, json={"vehicle_id": "cab-7", "cameras": ["left"]})
        photo = await fleet.http.put(f"{ride}/photos/left/after", content=noise_photo(1))
        assert (opening.status_code, photo.status_code) == (410, 410)

    assert len(await fleet.alerts()) == 1
    assert (await fleet.http.get("r")).status_code == 404
    assert stored_photos(context) == []


async def test_a_photo_that_is_on_its_way_in_is_erased_too(fleet, context, monkeypatch):
    park_photo = intake.park_photo

    async def park_then_erase(*arguments):
        key = await park_photo(*arguments)
        await fleet.http.delete("r")
        return key

    monkeypatch.setattr(intake, "park_photo", park_then_erase)

    assert (await fleet.http.put("r/photos/left/after", content=noise_photo(1))).status_code == 410
    await eventually(lambda: not stored_photos(context))


async def test_a_watcher_resumes_past_an_erased_ride(fleet):
    for ride in "abc":
        await fleet.open(ride=ride)
        await fleet.photograph(PHONE, ride=ride)
        await fleet.alerts()

    def resume():
        with Client(fleet.addresses["grpc"], API_KEY) as client:
            watch = client.watch("0")
            next(watch)
            _, cursor = next(watch)
            client.erase_ride("b")
            return next(client.watch(cursor))[0].ride_id

    assert await asyncio.to_thread(resume) == "c"
