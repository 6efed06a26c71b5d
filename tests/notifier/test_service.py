import asyncio
import io
import time
from email.utils import formatdate

import pytest
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from PIL import Image

from leftbehind.runtime.streams import NOTIFIER, PREPROCESS, RESULTS, REWRITES, WEBHOOK
from leftbehind.runtime.timers import TIMERS_KEY
from leftbehind.v1.result_pb2 import VERDICT_ITEMS, Item, PairResult
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, PHONE
from tests.support.redis_server import queued, send
from tests.support.services import stored_photos
from tests.support.waiting import eventually


async def test_two_cameras_give_one_signed_cloud_event(fleet, receiver):
    contact = {"name": 'Zoë "Z"\r\n', "phone": "+44 20 7946 0000"}
    await fleet.open(["left", "right"], contact=contact)
    await fleet.photograph(PHONE, "right")
    assert await fleet.alerts() == []
    await fleet.photograph(CLEAR, "left")

    (alert,) = await fleet.alerts()

    assert alert == (await fleet.http.get("r")).json()
    assert (alert["verdict"], alert["revision"], alert["contact"]) == ("items", 1, contact)
    (item,) = alert["items"]
    assert (item["label"], item["camera"], item["box_xyxy"]) == ("phone", "right", [10, 20, 40, 50])
    (delivery,) = receiver.deliveries
    event = from_http_event(HTTPMessage(delivery.headers, delivery.body))
    assert (event.get_type(), event.get_subject()) == ("leftbehind.ride.checked", "r")
    assert event.get_id() == delivery.headers["webhook-id"]


async def test_an_analysis_that_comes_twice_alerts_once(fleet):
    await fleet.open()
    job = await fleet.photograph(PHONE)
    await asyncio.gather(*(send(fleet.context.redis, NOTIFIER, job) for _ in range(5)))

    assert len(await fleet.alerts()) == 1


async def test_a_failing_receiver_gets_the_same_event_until_it_takes_it(running, receiver):
    receiver.status = 500
    async with running() as fleet:
        await fleet.open()
        await fleet.photograph(PHONE)
        await eventually(lambda: len(receiver.deliveries) >= 2)

    receiver.status = 200
    async with running():
        await eventually(lambda: receiver.deliveries[-1].status == 200)

    assert len({delivery.body for delivery in receiver.deliveries}) == 1
    assert len({delivery.event["id"] for delivery in receiver.deliveries}) == 1


async def test_an_alert_for_a_receiver_that_is_down_waits_on_a_timer(running, receiver, context):
    receiver.__exit__()

    async def waiting_alerts():
        timers = await context.redis.zrange(TIMERS_KEY, 0, -1)
        return [timer for timer in timers if timer.startswith(WEBHOOK.key.encode())]

    async with running() as fleet:
        await fleet.open()
        await fleet.photograph(PHONE)

        assert len(await eventually(waiting_alerts)) == 1
        assert (await fleet.http.get("r")).json()["verdict"] == "items"


async def test_a_silent_camera_is_inconclusive_until_its_late_photo_comes(fleet, receiver):
    await fleet.open(["left", "right"], deadline_seconds=0.2)
    await fleet.photograph(CLEAR, "left")
    await eventually(lambda: receiver.deliveries)
    await fleet.photograph(PHONE, "right")

    first, second = await fleet.alerts()

    assert (first["verdict"], first["reason"]) == ("inconclusive", "photo_missing")
    assert first["detail"] == "camera right: no before or after photo came in time"
    assert (second["verdict"], second["revision"]) == ("items", 2)
    assert len({delivery.event["id"] for delivery in receiver.deliveries}) == 2


async def test_a_ride_with_no_photos_at_all_ends(running, receiver):
    async with running(ride_timeout_seconds=0.1) as fleet:
        await fleet.open()
        (delivery,) = await eventually(lambda: receiver.deliveries)

    assert delivery.event["data"]["reason"] == "photo_missing"


async def test_a_frozen_camera_is_inconclusive_without_analysis(fleet):
    await fleet.open()
    for phase in ("before", "after"):
        await fleet.http.put(f"r/photos/left/{phase}", content=noise_photo(0))

    assert [alert["reason"] for alert in await fleet.alerts()] == ["camera_frozen"]
    assert await queued(fleet.context.redis, PREPROCESS) == []


async def test_a_retake_alerts_only_if_it_changes_the_verdict(fleet):
    await fleet.open()
    for take, finding in enumerate([PHONE, PHONE, CLEAR], start=1):
        await fleet.photograph(finding, take=take)
        alerts = await fleet.alerts()

    assert [(alert["revision"], alert["verdict"]) for alert in alerts] == [
        (1, "items"),
        (2, "clear"),
    ]


async def test_an_alerts_picture_is_its_own_or_none(fleet):
    await fleet.open()
    await fleet.photograph(PHONE)
    (alert,) = await fleet.alerts()
    url = fleet.http.base_url.join(alert["items"][0]["picture"])
    picture = (await fleet.http.get(url)).content
    assert Image.open(io.BytesIO(picture)).format == "JPEG"
    for index in (1, -1):
        assert (await fleet.http.get(f"r/items/{index}/picture")).status_code == 404

    await fleet.photograph(PHONE, take=2)
    await fleet.alerts()
    assert (await fleet.http.get(url)).content == picture

    await fleet.photograph(PairResult(verdict=VERDICT_ITEMS, items=[Item(label="bag")]), take=3)
    await fleet.alerts()
    assert (await fleet.http.get(url)).status_code == 404


async def test_a_clear_rides_verdict_and_empty_view_outlast_its_other_photos(running, context):
    async with running(keep_photos_seconds=0.1) as fleet:
        await fleet.open()
        await fleet.photograph(CLEAR)
        await eventually(lambda: len(stored_photos(context)) == 1)

        repeat = await fleet.http.put("r/photos/left/after", content=noise_photo(1))
        retake = await fleet.http.put("r/photos/left/after?take=2", content=noise_photo(2))

    assert repeat.json()["verdict"] == "clear"
    assert retake.status_code == 409
    (empty_view,) = (context.settings.data_dir / "photos").glob("*/*")
    assert empty_view.read_bytes() == noise_photo(1)


async def test_an_old_ride_leaves_only_an_empty_view_even_if_its_analysis_comes_again(
    running, context
):
    async with running(keep_rides_seconds=0.1) as fleet:
        await fleet.open()
        job = await fleet.photograph(PHONE)
        await eventually(lambda: len(stored_photos(context)) == 1)
        await send(context.redis, NOTIFIER, job)

        assert len(await fleet.alerts()) == 1
        assert (await fleet.http.get("r")).status_code == 404

        async def feed_has_expired():
            return not await context.redis.exists(RESULTS.key)

        await eventually(feed_has_expired)
    (timer,) = await context.redis.zrange(TIMERS_KEY, 0, -1)
    assert timer.startswith(REWRITES.key.encode())


@pytest.mark.parametrize(
    "header", ["7200", formatdate(time.time() + 7200, usegmt=True)], ids=["seconds", "date"]
)
async def test_the_webhooks_retry_after_is_honoured(fleet, receiver, header):
    receiver.status, receiver.headers = 503, {"Retry-After": header}
    await fleet.open()
    await fleet.photograph(PHONE)

    assert len(await fleet.alerts()) == 1
    timers = await fleet.context.redis.zrange(TIMERS_KEY, 0, -1, withscores=True)
    (due_time,) = [due for timer, due in timers if timer.startswith(WEBHOOK.key.encode())]
    assert 3600 < due_time - time.time() <= 7200
