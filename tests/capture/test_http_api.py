import asyncio
import json

import httpx
import pytest

from leftbehind.capture.service import open_service
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.runtime.timers import TIMERS_KEY
from leftbehind.vision.photos import MAX_PHOTO_BYTES
from tests.support.cabins import noise_photo
from tests.support.redis_server import queued
from tests.support.services import serving, stored_photos
from tests.support.waiting import eventually
from tests.support.webhook import AUTHORIZED

OPENING = {"vehicle_id": "cab-7", "cameras": ["left", "right"]}


@pytest.fixture
async def http(context):
    async with serving(open_service, context) as addresses:
        url = f"http://{addresses['http']}/v1/rides/"
        async with httpx.AsyncClient(base_url=url, headers=AUTHORIZED, timeout=None) as client:
            yield client


def refusal(response):
    return response.status_code, response.json()["error"]


async def test_nothing_answers_without_the_key(http, context):
    for header in ("", "Bearer wrong"):
        for method, path in [("PUT", "r"), ("GET", "r"), ("PUT", "r/photos/a/after"), ("GET", "/")]:
            response = await http.request(
                method, path, json=OPENING, headers={"authorization": header}
            )
            assert response.status_code == 401
    assert await context.redis.keys("*ride*") == []


async def test_an_opening_can_be_repeated_but_not_changed(http):
    assert (await http.get("r")).status_code == 404

    opened = await http.put("r", json=OPENING)
    again = await http.put("r", content=json.dumps(OPENING | {"cameras": ["right", "left"]}))
    other = await http.put("r", json=OPENING | {"vehicle_id": "cab-8"})

    assert opened.json() == again.json() == (await http.get("r")).json()
    assert (opened.json()["verdict"], opened.json()["items"]) == ("pending", [])
    assert refusal(other) == (409, "ride r is already open, with other details")


async def test_a_bad_opening_is_explained_and_stores_nothing(http):
    for change, words in [
        ({"cameras": []}, "1 to 8 cameras"),
        ({"cameras": list("abcdefghi")}, "1 to 8 cameras"),
        ({"cameras": ["a", "a"]}, "twice"),
        ({"cameras": "left"}, "cameras: "),
        ({"cameras": ["../a"]}, "camera '../a' is not valid"),
        ({"vehicle_id": "cab\n"}, r"vehicle id 'cab\n' is not valid"),
        ({"deadline_seconds": -1}, "deadline_seconds"),
        ({"deadline_seconds": float("nan")}, "deadline_seconds"),
        ({"deadline": 5}, "deadline: "),
        ({"contact": {"phone": 123}}, "an object of texts"),
        ({"contact": "x" * 2000}, "contact"),
        ({"contact": "\ud800"}, "JSON"),
    ]:
        status, message = refusal(await http.put("r", content=json.dumps(OPENING | change)))
        assert status == 400
        assert words in message
    for body in (b"", b"[]", b"\xff", b"[" * 100_000):
        assert (await http.put("r", content=body)).status_code == 400
    assert (await http.get("r")).status_code == 404


async def test_an_id_cannot_reach_into_another_key_or_path(http, context):
    for bad in ("%2e%2e", "a%2Fb", "a%00", "a%0A", "a%20b", "*", "%C3%A9", "a" * 129):
        for path in (f"{bad}/photos/left/after", f"r/photos/{bad}/after"):
            assert (await http.put(path, content=noise_photo(1))).status_code in (400, 404)
    assert await context.redis.keys("*ride*") == stored_photos(context) == []


async def test_photos_come_in_any_order_and_repeats_change_nothing(http, context):
    for phase, seed in [("after", 2), ("before", 1), ("after", 2), ("before", 1)]:
        (await http.put(f"r/photos/left/{phase}", content=noise_photo(seed))).raise_for_status()

    (job,) = await queued(context.redis, PREPROCESS)
    assert await context.blobs.get(job.before_blob_key) == noise_photo(1)
    assert await context.blobs.get(job.after_blob_key) == noise_photo(2)
    assert len(stored_photos(context)) == 2
    assert await context.redis.zcard(TIMERS_KEY) == 0


async def test_uploads_that_race_lose_no_photo_and_orphan_none(http, context):
    cameras = list("abcdefgh")
    uploads = [
        http.put(f"r/photos/{camera}/{phase}", content=noise_photo(seed))
        for camera in cameras * 2
        for seed, phase in enumerate(("before", "after"))
    ]

    assert {response.status_code for response in await asyncio.gather(*uploads)} == {200}
    assert sorted(job.ride.camera for job in await queued(context.redis, PREPROCESS)) == cameras
    assert (await http.put("r/photos/ninth/after", content=noise_photo(1))).status_code == 409

    for timer in await context.redis.zrange(TIMERS_KEY, 0, -1):
        await context.redis.zadd(TIMERS_KEY, {timer: 0})
    await eventually(lambda: len(stored_photos(context)) == 16)
    for job in await queued(context.redis, PREPROCESS):
        assert await context.blobs.get(job.after_blob_key) == noise_photo(1)


async def test_a_different_photo_must_be_a_retake(http, context):
    await http.put("r/photos/left/before", content=noise_photo(1))
    await http.put("r/photos/left/after", content=noise_photo(2))

    status, message = refusal(await http.put("r/photos/left/after", content=noise_photo(3)))
    assert status == 409
    assert "take 2" in message

    (await http.put("r/photos/left/after?take=2", content=noise_photo(3))).raise_for_status()
    _, retake = await queued(context.redis, PREPROCESS)
    assert await context.blobs.get(retake.after_blob_key) == noise_photo(3)


async def test_a_bad_upload_is_explained_and_stores_nothing(http, context):
    async def endless():
        for _ in range(33):
            yield bytes(2**20)

    await http.put("r", json=OPENING)
    for path, body, expected, words in [
        ("left/after", b"", 400, "empty"),
        ("left/after", b"<html>", 400, "not a JPEG"),
        ("left/after", bytes(MAX_PHOTO_BYTES + 1), 413, "32 MB"),
        ("left/after", endless(), 413, "32 MB"),
        ("left/during", noise_photo(1), 400, "'before' or 'after'"),
        ("left/after?take=0", noise_photo(1), 400, "take"),
        (f"left/after?take={2**70}", noise_photo(1), 400, "take"),
        ("left/after?take=two", noise_photo(1), 400, "take"),
        ("lfet/after", noise_photo(1), 409, "its cameras are left, right"),
    ]:
        status, message = refusal(await http.put(f"r/photos/{path}", content=body))
        assert status == expected
        assert words in message
    assert stored_photos(context) == []


async def test_an_upload_is_not_accepted_while_redis_is_away(http, redis_server):
    redis_server.kill()
    response = await http.put("r/photos/left/after", content=noise_photo(1))
    redis_server.start()

    assert (response.status_code, response.headers["retry-after"]) == (503, "1")
    assert (await http.put("r/photos/left/after", content=noise_photo(1))).status_code == 200
