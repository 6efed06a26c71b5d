"""A case from its verdict to its end: decisions, later revisions, pictures, erasure, backups."""

import asyncio
import re

import pytest

from leftbehind.fleet.store import find_vehicle
from leftbehind.results import inconclusive
from leftbehind.rides.case import MAX_VIEWS, note_view
from leftbehind.rides.examples import lessons
from leftbehind.v1.case_pb2 import Case
from leftbehind.v1.result_pb2 import REASON_TOO_DARK
from tests.support.desk import TOKEN, found
from tests.support.fleet import CLEAR, OCCUPIED
from tests.support.services import stored_photos
from tests.support.waiting import eventually


def history_in(page):
    lines = page.partition("<h2>History")[2].partition("</ol>")[0].split("<li>")[1:]
    return [" ".join(re.sub(r"<time>.*</time>|<.*?>", "", line).split()) for line in lines][::-1]


async def pictures_on(desk, path):
    sources = re.findall(r'<img[^>]* src="(/rides[^"]+)"', await desk.page(path))
    return [(await desk.web.get(source)).status_code for source in sources]


async def dismissed(desk):
    return len((await find_vehicle(desk.redis, "cab-7")).cameras["left"].dismissed)


async def test_who_viewed_and_did_what_is_recorded(desk):
    await desk.ride(found("item"))
    await desk.page("/rides/r")
    await desk.rename(kind="clothing", name=" blue  scarf ")
    await desk.decide("confirmed")
    await desk.sign_in("Bo")
    await desk.web.get(f"/rides/r/photos/{(await desk.record()).views['left'].after.blob_key}")
    await desk.post("/rides/r/notes", note="on shelf 3")
    await desk.decide("returned")

    assert history_in(await desk.page("/rides/r")) == [
        "The model found the item",
        "Ada viewed the ride",
        "Ada renamed the item to blue scarf (clothing)",
        "Ada marked the item Confirmed",
        "Bo viewed the ride",
        "Bo noted on shelf 3",
        "Bo marked the item Returned",
    ]


def test_one_who_keeps_coming_back_pushes_out_nobody_elses_visit():
    note_view(case := Case(), "Ada", 0)
    for hour in range(2 * MAX_VIEWS):
        note_view(case, "Bo", 3600 * hour)

    assert (len(case.history), case.history[0].user) == (MAX_VIEWS, "Ada")


async def test_of_two_who_decide_at_once_one_is_told_to_look_again(desk):
    await desk.ride(found("phone"))
    was = await desk.stamp()
    forms = ({"token": TOKEN, "was": was, "state": s} for s in ("confirmed", "dismissed"))

    answers = await asyncio.gather(
        *(desk.web.post("/rides/r/items/1/state", data=f) for f in forms)
    )

    assert sorted(answer.status_code for answer in answers) == [303, 409]


@pytest.mark.parametrize(
    ("path", "fields", "status"),
    [
        ("r/items/2/state", {"state": "confirmed"}, 404),
        ("r/items/1/state", {"state": "withdrawn"}, 400),
        ("r/resend", {}, 409),
        ("r/items/1/name", {"kind": "person"}, 400),
        ("r/items/1/name", {"kind": "bag", "name": "x" * 81}, 400),
        ("r/notes", {"note": " "}, 400),
        ("r/misses", {"kind": "bag", "camera": "left", "box": "10,10"}, 400),
        ("r/misses", {"kind": "bag", "camera": "left", "box": "10,10 300,200"}, 400),
        ("r/misses", {"kind": "bag", "camera": "roof"}, 400),
        ("unknown/notes", {"note": "x"}, 404),
    ],
)
async def test_a_bad_form_is_explained_and_changes_nothing(desk, path, fields, status):
    await desk.ride(found("phone"))
    before, fields = (await desk.record()).case, fields | {"was": await desk.stamp()}

    assert 'role="alert"' in (await desk.post(f"/rides/{path}", status, **fields)).text
    after = (await desk.record()).case
    assert (after.items, after.history) == (before.items, before.history)


async def test_a_retake_withdraws_what_is_open_and_leaves_what_is_decided_its_photos(desk_with):
    async with desk_with(keep_photos_seconds=1e-3) as desk:
        await desk.ride(found("phone", "bag"))
        await desk.decide("confirmed", 2)
        await desk.fleet.photograph(CLEAR, take=2)
        await desk.settled()

        assert await desk.states() == ["withdrawn", "confirmed"]
        assert set(await pictures_on(desk, "/rides/r?item=2")) == {200}
        assert (await desk.listed(), await desk.listed(state="confirmed")) == ([], ["r"])


async def test_a_later_revision_finds_its_items_again_and_adds_the_new(desk):
    await desk.ride(found("phone", "bag"))
    await desk.decide("dismissed", 1)
    await desk.fleet.photograph(found("wallet", "bag", "keys", shift=2), take=2)
    await desk.settled()

    items = (await desk.record()).case.items
    assert [item.label for item in items] == ["phone", "bag", "wallet", "keys"]
    assert await desk.states() == ["dismissed", "open", "open", "open"]
    assert items[1].seen.box.y1 == 22


@pytest.mark.parametrize("retake", [OCCUPIED, inconclusive(REASON_TOO_DARK, "dark")])
async def test_a_retake_that_cannot_see_the_item_leaves_it_open_with_its_photos(desk, retake):
    await desk.ride(found("phone"))
    await desk.fleet.photograph(retake, take=2)
    await desk.settled()

    assert (await desk.listed(), await pictures_on(desk, "/rides/r")) == (["r"], [200] * 3)


@pytest.mark.parametrize(
    ("state", "retake"),
    [
        ("confirmed", found("wallet")),
        ("returned", found("item")),
        ("dismissed", found("item", shift=40)),
    ],
)
async def test_another_thing_inherits_no_decision_even_if_it_makes_no_revision(desk, state, retake):
    await desk.ride(found("item"))
    await desk.decide(state)
    await desk.fleet.photograph(retake, take=2)
    await desk.settled()

    assert await desk.states() == [state, "open"]
    first = next(lessons(await desk.record())).example
    assert [item.label for item in first.undecided] == [retake.items[0].label]


async def test_what_a_retake_has_replaced_cannot_be_confirmed_or_renamed_unseen(desk):
    await desk.ride(found("phone"))
    was = await desk.stamp()
    await desk.fleet.photograph(found("phone", "bag", shift=40), take=2)
    await desk.settled()

    await desk.post("/rides/r/items/1/state", 409, was=was, state="confirmed")
    await desk.post("/rides/r/items/1/name", 409, was=was, kind="toy")
    assert (await desk.web.get("/rides/r/next?item=1")).headers["location"] == "/rides/r?item=2"


async def test_a_ride_with_no_verdict_yet_is_listed_and_leads_to_its_vehicle(desk):
    await desk.fleet.open()

    assert "Pending" in await desk.page("/rides", vehicle="cab-7")
    assert "no verdict yet" in await desk.page("/rides/r")
    assert "No cameras yet" in await desk.page("/vehicles/cab-7")


async def test_a_photo_of_a_person_is_not_shown_even_while_it_is_kept(desk_with):
    async with desk_with(keep_people_seconds=3600) as desk:
        await desk.ride(OCCUPIED)
        key = (await desk.record()).views["left"].after.blob_key

        assert key not in await desk.page("/rides/r")
        assert (await desk.web.get(f"/rides/r/photos/{key}")).status_code == 404
        await desk.post("/rides/r/misses", 409, kind="bag", camera="left", box="10,10 50,50")


async def test_one_rides_address_opens_no_other_rides_photo(desk):
    await desk.ride(found("phone"))
    await desk.ride(found("bag"), "other")
    key = (await desk.record("other")).views["left"].after.blob_key

    assert (await desk.web.get(f"/rides/r/photos/{key}")).status_code == 404


async def test_a_reported_miss_is_a_case_and_keeps_a_clear_rides_photos(desk):
    await desk.ride(CLEAR)
    for _ in range(2):
        await desk.post("/rides/r/misses", kind="keys", camera="left", box="50,75 25,50")
    await desk.settled()

    (item,) = (await desk.record()).case.items
    assert (item.seen.box.x1, item.seen.box.y1, item.seen.box.x2, item.seen.box.y2) == (
        32,
        48,
        64,
        72,
    )
    assert await desk.listed(kind="keys") == ["r"]
    assert await pictures_on(desk, "/rides/r") == [200] * 3
    assert await desk.redis.zcard("leftbehind:spare-photos") == 0


async def test_a_miss_can_be_reported_after_the_photos_have_gone(desk_with):
    async with desk_with(keep_photos_seconds=1e-3) as desk:
        await desk.ride(CLEAR, contact="kim@example.com")
        await eventually(lambda: len(stored_photos(desk.fleet.context)) == 1)

        assert "No photos" in await desk.page("/rides/r", report=1)
        await desk.post("/rides/r/misses", kind="keys", camera="")
        assert "There is no picture of it." in (await desk.public.get(await desk.link())).text
        assert "No picture" in await desk.page("/rides/r")


async def test_a_dismissal_travels_with_the_cameras_pairs_until_it_is_undone(desk):
    await desk.ride(found("phone"))
    await desk.decide("dismissed")
    await desk.fleet.open(["left", "right"], "next")
    await desk.fleet.open(ride="elsewhere", vehicle_id="cab-8")

    pairs = (("left", "next"), ("right", "next"), ("left", "elsewhere"))
    jobs = [await desk.fleet.photograph(CLEAR, camera, ride=ride) for camera, ride in pairs]

    assert [len(job.analysis.setup.dismissals) for job in jobs] == [1, 0, 0]
    await desk.decide("open")
    assert await dismissed(desk) == 0


@pytest.mark.parametrize(
    ("number", "finding", "left"), [(3, CLEAR, 0), (1, CLEAR, 1), (3, OCCUPIED, 1)]
)
async def test_only_a_later_ride_that_saw_the_place_ends_a_dismissal(desk, number, finding, left):
    await desk.ride(found("phone"), ride_number=2)
    await desk.decide("dismissed")
    await desk.fleet.open(ride="other", ride_number=number)
    await desk.fleet.upload(ride="other")
    await desk.fleet.analyse(finding, lacks_dismissed=True)
    await desk.settled()

    assert await dismissed(desk) == left


async def test_erasure_leaves_no_case_link_close_up_or_index(desk):
    await desk.ride(found("phone", "bag"), "erase-me")
    await desk.decide("confirmed", 1, "erase-me")
    await desk.decide("drivers", 2, "erase-me")
    link = await desk.link("erase-me")
    await desk.settled()
    assert await dismissed(desk) == 1

    await desk.fleet.call("erase_ride", "erase-me")

    vehicle = await find_vehicle(desk.redis, "cab-7")
    assert (await dismissed(desk), len(vehicle.things)) == (0, 0)
    assert (await desk.public.get(link)).status_code == 404
    keys = b" ".join(await desk.redis.keys())
    assert not re.search(rb":(cases|rides|link|examples)", keys)


async def test_a_backup_brings_back_cases_links_users_and_figures(desk, tmp_path):
    await desk.fleet.call("set_driver", "cab-7", "dan@example.com")
    await desk.ride(found("phone", "bag"))
    await desk.decide("confirmed", 1)
    await desk.decide("dismissed", 2)
    link = await desk.link()
    await desk.settled()
    paths = ("/?state=all", "/fleet", "/vehicles/cab-7", "/rides/r")
    pages = [await desk.page(path) for path in paths]
    await desk.fleet.command("backup", tmp_path / "backup")
    kept = (b"leftbehind:stream:", b"leftbehind:session:")
    await desk.redis.delete(*(key for key in await desk.redis.keys() if not key.startswith(kept)))

    await desk.fleet.command("restore", tmp_path / "backup")

    def without_photos_keys(page):
        return re.sub(r"[0-9a-f]{8,}", "", page)

    for path, page in zip(paths, pages, strict=True):
        assert without_photos_keys(await desk.page(path)) == without_photos_keys(page)
    assert (await desk.public.get(f"{link}/1")).status_code == 200
