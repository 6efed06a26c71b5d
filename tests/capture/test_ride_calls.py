"""Ending, cancelling, listing and delivering again, and what comes late."""

import pytest

from leftbehind.rides import policy
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, OCCUPIED, PHONE
from tests.support.waiting import eventually


async def verdicts(fleet):
    return [(alert["revision"], alert["verdict"]) for alert in await fleet.alerts()]


@pytest.mark.parametrize("calls", [("open", "end"), ("end", "open"), ("end",)])
async def test_a_ride_that_ends_with_no_photos_expires_at_its_deadline(running, calls):
    async with running(deadline_seconds=0.5) as fleet:
        for call in calls:
            await (fleet.open() if call == "open" else fleet.call("end_ride", "r"))

        (alert,) = await eventually(fleet.alerts)

    assert (alert["verdict"], alert["reason"]) == ("inconclusive", "photo_missing")


async def test_a_cancelled_ride_raises_no_alert_and_keeps_no_later_photo(fleet):
    assert (await fleet.http.post("r/cancel")).status_code == 204
    await fleet.alerts()
    await fleet.open()
    await fleet.upload()

    assert await fleet.alerts() == []
    assert (await fleet.http.get("r")).json()["verdict"] == "cancelled"
    assert not list(fleet.context.settings.data_dir.glob("photos/*/*"))


async def test_cancelling_takes_back_an_alert(fleet):
    await fleet.open()
    await fleet.photograph(PHONE)
    await fleet.alerts()

    for _ in range(2):
        await fleet.call("cancel_ride", "r")

    assert await verdicts(fleet) == [(1, "items"), (2, "cancelled")]


async def test_results_are_listed_page_by_page_and_later_from_the_same_cursor(fleet):
    async def page(cursor):
        answer = (await fleet.api.get("results", params={"cursor": cursor, "limit": 2})).json()
        return [result["ride_id"] for result in answer["results"]], answer["cursor"]

    async def decide(ride):
        await fleet.open(ride=ride)
        await fleet.photograph(CLEAR, ride=ride)
        await fleet.alerts()

    _, cursor = await page("")
    for ride in "abc":
        await decide(ride)
    first, cursor = await page(cursor)
    second, cursor = await page(cursor)
    assert (first, second, await page(cursor)) == (["a", "b"], ["c"], ([], cursor))

    await decide("d")
    results, _ = await fleet.call("list_results", cursor)
    assert [result.ride_id for result in results] == ["d"]
    for query in ("cursor=x", "limit=0", "limit=1001"):
        assert (await fleet.api.get(f"results?{query}")).status_code == 400


async def test_an_alert_is_delivered_again_as_it_was(fleet):
    await fleet.open()
    assert (await fleet.http.post("r/redeliver")).status_code == 409
    assert (await fleet.http.post("other/redeliver")).status_code == 404
    await fleet.photograph(PHONE)
    await fleet.alerts()

    assert (await fleet.http.post("r/redeliver")).status_code == 204

    await fleet.alerts()
    first, second = (delivery.event for delivery in fleet.receiver.deliveries)
    assert first == second


async def test_all_that_a_car_sends_once_it_is_back_in_coverage_makes_one_revision(running):
    async with running(ride_timeout_seconds=0.1, deadline_seconds=3600) as fleet:
        await fleet.open(["left", "right"])
        await eventually(fleet.alerts)

        await fleet.photograph(PHONE, "left")
        assert await verdicts(fleet) == [(1, "inconclusive")]
        await fleet.photograph(PHONE, "right")

        assert await verdicts(fleet) == [(1, "inconclusive"), (2, "items")]


async def test_but_a_late_photo_does_not_wait_for_ever_for_the_rest(running):
    async with running(ride_timeout_seconds=0.1, deadline_seconds=0.5) as fleet:
        await fleet.open(["left", "right"])
        await eventually(fleet.alerts)

        await fleet.photograph(PHONE, "left")

        await eventually(lambda: len(fleet.receiver.deliveries) == 2)
        assert await verdicts(fleet) == [(1, "inconclusive"), (2, "items")]


@pytest.mark.parametrize(("other_retake", "last"), [(PHONE, "items"), (None, "clear")])
async def test_one_cameras_retake_waits_a_moment_for_the_others(
    fleet, monkeypatch, other_retake, last
):
    monkeypatch.setattr(policy, "OTHER_RETAKES_SECONDS", 3600 if other_retake else 0.3)
    await fleet.open(["left", "right"])
    await fleet.photograph(OCCUPIED, "left")
    await fleet.photograph(CLEAR, "right")
    await fleet.alerts()

    await fleet.photograph(CLEAR, "left", take=2)
    await fleet.alerts()
    if other_retake:
        await fleet.photograph(other_retake, "right", take=2)

    await eventually(lambda: len(fleet.receiver.deliveries) == 2)
    assert await verdicts(fleet) == [(1, "occupied"), (2, last)]


async def test_a_deadline_that_is_no_number_is_refused(fleet):
    body = '{"vehicle_id": "cab-7", "cameras": ["left"], "deadline_seconds": NaN}'

    assert (await fleet.http.put("r", content=body)).status_code == 400


async def test_a_vehicle_ends_its_own_rides_and_does_nothing_else_to_them(fleet):
    _, secret = await fleet.call("create_key", "vehicle", "cab-7")
    as_vehicle = {"authorization": f"Bearer {secret}"}
    await fleet.open()
    await fleet.open(ride="theirs", vehicle_id="cab-8")
    await fleet.http.put("unopened/photos/left/before", content=noise_photo(0))

    paths = [
        "r/end",
        "theirs/end",
        "unopened/end",
        "unknown/end",
        "r/cancel",
        "r/redeliver",
        "r/start",
    ]
    answers = [(await fleet.http.post(path, headers=as_vehicle)).status_code for path in paths]

    assert answers == [200] + [403] * 6
    assert (await fleet.api.get("results", headers=as_vehicle)).status_code == 403
