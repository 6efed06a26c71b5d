import pytest

from leftbehind.results import inconclusive
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.v1.result_pb2 import REASON_UNCERTAIN_CHANGE, VERDICT_OCCUPIED, PairResult
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, OCCUPIED, PHONE
from tests.support.redis_server import queued
from tests.support.waiting import eventually

UNSURE = inconclusive(REASON_UNCERTAIN_CHANGE, "an elbow, perhaps")


async def kept(fleet):
    """Which photos there are: 0 for a before photo, and its take for an after photo."""
    await fleet.alerts()
    seeds = {noise_photo(seed): seed for seed in range(4)}
    files = (fleet.context.settings.data_dir / "photos").glob("*/*")
    return sorted(seeds[file.read_bytes()] for file in files)


async def test_a_photo_of_a_person_goes_at_once_and_a_retake_still_counts(fleet):
    await fleet.open()
    await fleet.photograph(OCCUPIED)
    assert await kept(fleet) == [0]

    await fleet.photograph(OCCUPIED, take=2)
    assert await kept(fleet) == [0]

    await fleet.photograph(PHONE, take=3)
    assert await kept(fleet) == [0, 3]
    assert [alert["verdict"] for alert in await fleet.alerts()] == ["occupied", "items"]
    assert (await fleet.http.get("r/items/0/picture")).status_code == 200


@pytest.mark.parametrize(("other", "left"), [(CLEAR, [0, 0]), (UNSURE, [0, 0]), (PHONE, [0, 0, 2])])
async def test_of_an_occupied_cabin_only_a_view_of_items_stays(fleet, other, left):
    await fleet.open(["left", "right"])
    await fleet.photograph(OCCUPIED, "left")
    await fleet.photograph(other, "right", take=2)

    assert await kept(fleet) == left


async def test_an_item_beside_a_person_is_listed_with_no_picture(fleet):
    await fleet.open()
    await fleet.photograph(PairResult(verdict=VERDICT_OCCUPIED, items=PHONE.items))

    (alert,) = await fleet.alerts()
    assert [(item["label"], item["picture"]) for item in alert["items"]] == [("phone", None)]
    assert await kept(fleet) == [0]
    assert (await fleet.http.get("r/items/0/picture")).status_code == 404


async def test_a_take_that_was_replaced_before_anyone_looked_goes_too(fleet):
    await fleet.open()
    await fleet.upload(take=1)
    await fleet.upload(take=2)
    await fleet.analyse(OCCUPIED)
    await fleet.analyse(PHONE)

    assert await kept(fleet) == [0, 2]


async def test_a_fleet_can_keep_photos_of_people_for_longer(running):
    async with running(keep_people_seconds=3600) as fleet:
        await fleet.open()
        await fleet.photograph(OCCUPIED)
        assert await kept(fleet) == [0, 1]
    async with running(keep_people_seconds=0.1) as fleet:
        await fleet.open(ride="next")
        await fleet.photograph(OCCUPIED, take=2, ride="next")

        async def is_gone():
            return 2 not in await kept(fleet)

        await eventually(is_gone)


@pytest.mark.parametrize(("timeout_seconds", "left"), [(3600, [0, 2]), (1e-6, [0])])
async def test_an_occupied_cabins_photo_waits_for_its_pair_as_long_as_a_ride_would(
    running, timeout_seconds, left
):
    async with running(ride_timeout_seconds=timeout_seconds) as fleet:
        await fleet.open(["left", "right"], deadline_seconds=0)
        await fleet.http.put("r/photos/right/after", content=noise_photo(2))
        await fleet.photograph(OCCUPIED, "left")

        async def has_settled():
            verdicts = [alert["verdict"] for alert in await fleet.alerts()]
            return "occupied" in verdicts and await kept(fleet) == left

        await eventually(has_settled)


async def test_another_before_photo_does_not_unsettle_an_occupied_ride(fleet):
    await fleet.open()
    await fleet.photograph(OCCUPIED)
    await fleet.alerts()

    await fleet.http.put("r/photos/left/before?take=2", content=noise_photo(3))

    assert await kept(fleet) == [3]
    assert await queued(fleet.context.redis, PREPROCESS) == []
