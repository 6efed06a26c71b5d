"""Who hears what, through a real SMTP server."""

import html
import time

import numpy as np
import pytest
from structlog.testing import capture_logs

from leftbehind.notifier import people
from leftbehind.results import ALONE_GROUND
from leftbehind.runtime.consumer import Retries
from leftbehind.runtime.streams import NOTICES
from leftbehind.runtime.timers import TIMERS_KEY
from leftbehind.vision.photos import decode
from tests.support.cabins import noise_photo
from tests.support.desk import LINK_URL, found
from tests.support.fleet import CLEAR, OCCUPIED
from tests.support.mail import Gateway, pictures_in, text_of
from tests.support.waiting import eventually

KIM, DRIVER, STAFF, CLEANERS = (f"{n}@example.com" for n in ("kim+taxi", "dan", "desk", "mop"))


@pytest.fixture
def rules(mail):
    return f"""
        channels.mail = "{mail.channel()}"
        channels.desk = "{mail.channel(STAFF)}"
        channels.mop = "{mail.channel(CLEANERS)}"
        staff.via = ["desk"]
        cleaning.via = ["mop"]
    """


@pytest.fixture
def gateway():
    with Gateway() as gateway:
        yield gateway


def subjects(mail, address):
    return [each["subject"] for each in mail.to(address)]


async def retry_times(desk):
    timers = await desk.redis.zrange(TIMERS_KEY, 0, -1, withscores=True)
    return [due for member, due in timers if member.startswith(NOTICES.key.encode())]


async def test_driver_and_staff_at_once_the_passenger_once_confirmed_and_litter_to_cleaning(
    desk_with, rules, mail
):
    async with desk_with(rules, console_url="https://desk.example") as desk:
        await desk.fleet.call("set_driver", "cab-7", DRIVER)
        await desk.ride(found("phone", "litter", confidence=0.999), contact=KIM)
        await desk.settled()

        assert subjects(mail, DRIVER) == subjects(mail, STAFF) == ["Left in cab-7: a phone"]
        assert "https://desk.example/rides/r" in text_of(mail.to(STAFF)[0])
        assert subjects(mail, CLEANERS) == ["cab-7 needs cleaning"]
        assert mail.to(KIM) == []

        await desk.decide("confirmed", 2)
        await desk.decide("confirmed", 1)
        await desk.settled()

        (sent,) = mail.to(KIM)
        assert text_of(sent).startswith("You may have left a phone in cab-7, left, on ")
        assert LINK_URL + await desk.link() in text_of(sent)
        assert len(mail.mails) == 4
        assert await desk.deliveries("passenger") == [("mail", "delivered")]
        assert await desk.deliveries("verdict") == [("webhook", "delivered")]

    # The item is the upper left half of its box, and the rest is the cabin.
    (alone,), (in_place,) = (map(decode, pictures_in(m)) for m in (sent, mail.to(DRIVER)[0]))
    assert np.abs(alone[250:, 250:].astype(int) - ALONE_GROUND).max() < 3
    assert alone[60:120, 60:120].std() > 20
    assert in_place[-20:, -20:].std() > 20


async def test_above_a_confidence_the_passenger_hears_at_once_in_their_language(
    desk_with, rules, mail
):
    texts = '[de]\npassenger_title = "Fehlt Ihnen {things}? Grüße"\nkinds.phone = "ein Handy"'
    rules += "[passenger]\nabove_confidence = 0.95\npicture = false"
    async with desk_with(rules, texts) as desk:
        await desk.ride(found("bag", confidence=0.94), "unsure", contact=KIM)
        await desk.ride(found("phone", confidence=0.96), contact={"email": KIM, "language": "DE"})
        await desk.settled()

    assert subjects(mail, KIM) == ["Fehlt Ihnen ein Handy? Grüße"]
    assert pictures_in(mail.to(KIM)[0]) == []


async def test_a_slip_can_be_undone_and_two_items_make_one_mail(
    desk_with, rules, mail, monkeypatch
):
    async with desk_with(rules + "[passenger]\nwait_seconds = 3600") as desk:
        await desk.ride(found("phone", "bag", "keys"), contact=KIM)
        for item, state in ((1, "confirmed"), (2, "confirmed"), (3, "confirmed"), (2, "open")):
            await desk.decide(state, item)
        await desk.settled()
        assert mail.to(KIM) == []

        real_time = time.time
        monkeypatch.setattr(time, "time", lambda: real_time() + 3601)
        await eventually(lambda: mail.to(KIM))

    assert subjects(mail, KIM) == ["Did you leave a phone and keys behind?"]


async def test_an_earlier_passengers_thing_is_never_offered_to_this_one(desk_with, rules, mail):
    async with desk_with(rules + "[passenger]\nabove_confidence = 0\nwait_seconds = 0") as desk:
        await desk.ride(CLEAR, "first", ride_number=1)
        await desk.fleet.open(contact=KIM, ride_number=2, deadline_seconds=0)
        await desk.fleet.http.put("r/photos/left/after", content=noise_photo(5))
        await desk.fleet.analyse(found("phone"))
        await eventually(lambda: desk.is_decided("r"))
        await desk.decide("confirmed")
        # The true before photo shows that it was there already.
        await desk.fleet.http.put("r/photos/left/before", content=noise_photo(6))
        await desk.fleet.analyse(CLEAR)
        await desk.settled()

        assert (await desk.record()).result.revision == 2
        assert KIM not in await desk.page("/rides/r")
    assert (len(mail.to(STAFF)), mail.to(KIM)) == (1, [])


async def test_nobody_is_told_while_the_owner_may_still_be_in_the_cabin(desk_with, rules, mail):
    async with desk_with(rules) as desk:
        await desk.fleet.open(["left", "right"])
        await desk.fleet.photograph(found("phone"), "left")
        await desk.fleet.photograph(OCCUPIED, "right")
        await desk.settled()
        assert (await desk.states(), mail.mails) == (["open"], [])

        await desk.fleet.photograph(CLEAR, "right", take=2)
        await desk.settled()
        assert (await desk.states(), len(mail.to(STAFF))) == (["open"], 1)


async def test_a_url_as_a_contact_is_never_called(desk_with, rules, mail, gateway):
    url = gateway.channel.format(phone="x")
    async with desk_with(rules) as desk:
        await desk.ride(found("phone"), contact={"email": url, "phone": url, "url": url})
        await desk.decide("confirmed")
        await desk.settled()

        assert await desk.deliveries("passenger") == [("", "unsent")]
        assert "There is no mail address." in await desk.page("/rides/r")
    assert (gateway.calls, len(mail.mails)) == ([], 1)


@pytest.mark.parametrize("form", ["text", "html"])
async def test_markup_in_a_name_stays_text_in_mail(desk_with, rules, mail, form):
    rules = rules.replace("{email}", f"{{email}}&format={form}")
    name = '<a href="//x.example">*win*</a> =1+1 \\n &amp;'
    async with desk_with(rules) as desk:
        await desk.ride(found("item"), contact=KIM)
        await desk.rename(kind="toy", name=f"{name}\r\nBcc: eve@example.com")
        await desk.decide("confirmed")
        await desk.settled()

    ((recipients, sent),) = [each for each in mail.mails if KIM in each[0]]
    assert (recipients, sent["bcc"]) == ([KIM], None)
    assert name in sent["subject"]
    if form == "text":
        assert (name in text_of(sent), sent.get_body(["html"])) == (True, None)
    else:
        assert name in html.unescape(text_of(sent, "html")).replace("\xa0", " ")
        assert "<a" not in text_of(sent, "html")


async def test_an_alert_waits_out_a_restart_and_is_dropped_if_its_item_is_dismissed(
    desk_with, rules, mail
):
    mail.is_refusing = True
    async with desk_with(rules) as desk:
        await desk.ride(found("phone"))
        await desk.ride(found("bag"), "slip")
        await eventually(lambda: mail.refusals >= 2)
        await desk.decide("dismissed", ride="slip")
        await desk.settled()
        assert "Retrying" in await desk.page("/rides/r")

    mail.is_refusing = False
    async with desk_with(rules) as desk:

        async def has_ended():
            logged = await desk.deliveries("staff") + await desk.deliveries("staff", "slip")
            return logged == [("desk", "delivered"), ("desk", "dropped")]

        await eventually(has_ended)
    assert subjects(mail, STAFF) == ["Left in cab-7: a phone"]


async def test_one_that_is_given_up_on_says_so_and_can_be_replayed(
    desk_with, rules, mail, monkeypatch
):
    monkeypatch.setattr(people, "RETRIES", Retries(attempts=2, first_delay_seconds=0.01))
    mail.is_refusing = True
    with capture_logs() as logs:
        async with desk_with(rules) as desk:
            await desk.ride(found("phone"))
            (letter,) = await eventually(lambda: desk.fleet.call("dead_letters"))
            await desk.settled()
            assert await desk.deliveries("staff") == [("desk", "given_up")]

            mail.is_refusing = False
            await desk.fleet.call("replay_dead_letter", letter.id)
            await desk.settled()
            assert await desk.deliveries("staff") == [("desk", "delivered")]
    assert STAFF not in repr(logs)


def test_retries_go_on_for_a_day():
    failures = range(1, people.RETRIES.attempts)

    assert 24 < sum(map(people.RETRIES.delay_seconds, failures)) / 3600 < 28


async def test_a_channel_that_hangs_holds_up_no_other(desk_with, mail, gateway):
    rules = f'channels.sms = "{gateway.channel}"\nchannels.mail = "{mail.channel()}"'
    rides = 3 * people.AT_ONCE_A_CHANNEL + 1
    gateway.answering.clear()
    async with desk_with(rules) as desk:
        await desk.fleet.call("set_driver", "cab-7", DRIVER, "+44 20 7946 0000")
        for number in range(rides):
            await desk.ride(found("phone"), f"r{number}")
        await eventually(
            lambda: len(mail.to(DRIVER)) == len(desk.fleet.receiver.deliveries) == rides
        )
        await eventually(lambda: len(gateway.calls) == people.AT_ONCE_A_CHANNEL)

        gateway.answering.set()
        await eventually(lambda: len(gateway.calls) == rides)

    path, body = gateway.calls[0]
    assert (path, body["title"]) == ("/sms/+442079460000", "Left in cab-7: a phone")


async def test_retry_after_holds_back_that_alert_and_the_channels_others(desk_with, gateway):
    gateway.status, gateway.headers = 429, {"Retry-After": "7200"}
    async with desk_with(f'channels.sms = "{gateway.channel}"') as desk:
        await desk.fleet.call("set_driver", "cab-7", "", "+442079460000")
        for ride in ("first", "second"):
            await desk.ride(found("phone"), ride)
            await desk.settled()

        second, first = (due - time.time() for due in await retry_times(desk))
        assert "answered 429" in await desk.page("/rides/first")
    assert (len(gateway.calls), round(first / 3600), 100 < second <= 300) == (1, 2, True)


async def test_with_no_link_url_the_passenger_is_still_told_and_the_status_says_so(
    desk_with, rules, mail
):
    async with desk_with(rules, link_url=None) as desk:
        await desk.ride(found("phone"), contact=KIM)
        await desk.decide("confirmed")
        await desk.settled()

        assert "link_url is not set" in " ".join((await desk.fleet.call("status")).problems)
    assert "Is it yours" not in text_of(mail.to(KIM)[0])


async def test_a_driver_whose_address_comes_late_is_told_on_confirming(desk_with, rules, mail):
    async with desk_with(rules) as desk:
        await desk.ride(found("phone"))
        await desk.fleet.call("set_driver", "cab-7", DRIVER)
        await desk.decide("confirmed")
        await desk.settled()

        assert await desk.deliveries("driver") == [("", "unsent"), ("mail", "delivered")]


async def test_a_picture_that_is_refused_does_not_keep_its_text_back(desk_with, gateway):
    gateway.status = 413
    async with desk_with(f'channels.sms = "{gateway.channel}"') as desk:
        await desk.fleet.call("set_driver", "cab-7", "", "+442079460000")
        await desk.ride(found("phone"))
        await eventually(lambda: len(gateway.calls) >= 2)

    assert [len(body["attachments"]) for _, body in gateway.calls[:2]] == [1, 0]
