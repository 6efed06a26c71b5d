"""What a link shows, and for how long."""

import time
from types import SimpleNamespace

import pytest

from leftbehind.console import passenger
from leftbehind.rides.case import MAX_ANSWERS, answer_name
from tests.support.desk import found
from tests.support.fleet import CLEAR


@pytest.fixture
async def link(desk):
    await desk.ride(found("phone", "bag"), "ride-41", contact="kim@example.com")
    await desk.decide("confirmed", 1, "ride-41")
    return await desk.link("ride-41")


async def answers(desk):
    return [answer_name(item.answer) for item in (await desk.record("ride-41")).case.items]


async def test_it_shows_the_confirmed_item_and_nothing_else_of_the_ride(desk, link):
    await desk.post("/rides/ride-41/notes", note="rude")

    page = (await desk.public.get(link)).text

    assert "A phone" in page
    assert not [word for word in ("bag", "ride-41", "kim@", "rude", "Ada") if word in page]
    assert [(await desk.public.get(f"{link}/{n}")).status_code for n in (1, 2, 0)] == [
        200,
        404,
        404,
    ]
    assert (await desk.public.get(f"{link[:-1]}/1")).status_code == 404
    assert (await desk.web.get(link)).status_code == 404


async def test_only_its_own_form_answers_and_only_for_its_own_items(desk, link):
    mine = {"item": 1, "answer": "mine"}
    await desk.public.get(link, params=mine)
    await desk.public.post(link, data=mine, headers={"sec-fetch-site": "cross-site"})
    await desk.public.post(link, data=mine | {"item": 2})
    assert await answers(desk) == ["", ""]

    await desk.public.post(link, data=mine)

    assert await answers(desk) == ["mine", ""]
    assert "Passenger: mine" in await desk.page("/?state=confirmed")


async def test_answers_cannot_be_changed_without_end(desk, link):
    for turn in range(MAX_ANSWERS + 1):
        last = await desk.public.post(
            link, data={"item": 1, "answer": ("mine", "not_mine")[turn % 2]}
        )

    assert last.status_code == 409


async def test_staff_hear_of_an_answer_once_even_if_the_consoles_clock_is_ahead(
    desk_with, mail, monkeypatch
):
    monkeypatch.setattr(passenger, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    rules = f'channels.desk = "{mail.channel("desk@example.com")}"\nstaff.via = "desk"'
    async with desk_with(rules) as desk:
        await desk.ride(found("phone"))
        await desk.decide("confirmed")
        for answer in ("mine", "mine", "not_mine", "mine"):
            await desk.public.post(await desk.link(), data={"item": 1, "answer": answer})
            await desk.settled()

    claim, disclaimer = "A passenger claims a phone", "A passenger does not claim a phone"
    # The alert for the item itself can be overtaken.
    subjects = [sent["subject"] for _, sent in mail.mails if "Left in" not in sent["subject"]]
    assert subjects == [claim, disclaimer, claim]
    assert len(mail.mails) == len(subjects) + 1


async def test_it_expires(desk, link, monkeypatch):
    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 72 * 3600)

    page, picture = await desk.public.get(link), await desk.public.get(f"{link}/1")

    assert (page.status_code, picture.status_code) == (404, 404)
    assert "This link has expired" in page.text


@pytest.mark.parametrize("change", ["open", "dismissed", "litter", "cancel", "resend"])
async def test_and_stops_showing_an_item_that_is_no_longer_the_passengers_to_see(
    desk, link, change
):
    if change == "litter":
        await desk.rename(kind="litter", ride="ride-41")
    elif change == "cancel":
        await desk.fleet.call("cancel_ride", "ride-41")
    elif change == "resend":
        await desk.post("/rides/ride-41/resend")
        assert (await desk.public.get(f"{await desk.link('ride-41')}/1")).status_code == 200
    else:
        await desk.decide(change, 1, "ride-41")
    await desk.settled()

    assert (await desk.public.get(f"{link}/1")).status_code == 404
    assert "phone" not in (await desk.public.get(link)).text


async def test_a_box_around_most_of_the_cabin_gives_the_passenger_no_picture(desk):
    await desk.ride(CLEAR)
    await desk.post("/rides/r/misses", kind="bag", camera="left", box="5,5 95,95")

    assert (await desk.public.get(f"{await desk.link()}/1")).status_code == 404
