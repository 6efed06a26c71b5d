"""What an earlier release stored must open in this one, and a later one's must pass unharmed."""

import base64
import json
from pathlib import Path

from leftbehind.console.sessions import COOKIE
from leftbehind.rides.store import ride_key
from leftbehind.runtime.packing import pack
from leftbehind.runtime.stage import stage_service
from leftbehind.runtime.streams import INFERENCE, WATERSHED
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.watershed_pb2 import DESCRIPTOR
from tests.support.fleet import PHONE
from tests.support.services import consuming
from tests.support.waiting import eventually

# Field 1000, which no message has yet, with the text "new".
NEW_FIELD = b"\xc2\x3e\x03new"


async def test_rides_messages_and_dead_letters_of_format_1_are_seen_through(running, context):
    """The file holds Redis commands, with their arguments in base64. It must never change."""
    commands = json.loads((Path(__file__).parent / "data" / "format-1.json").read_text())
    for command, key, *arguments in commands:
        await context.redis.execute_command(command, key, *map(base64.b64decode, arguments))

    async with running(
        keep_rides_seconds=3650 * 86400, analysis_timeout_seconds=3650 * 86400
    ) as fleet:
        await eventually(lambda: len(fleet.receiver.deliveries) == 2)
        (letter,) = await fleet.call("dead_letters")
        await fleet.call("replay_dead_letter", letter.id)
        alerts = await fleet.alerts()
        stored = (await fleet.http.get("alerted")).json()

    assert sorted(alert["ride_id"] for alert in alerts) == ["alerted", "alerted", "analysed"]
    assert {(a["contact"], a["items"][0]["label"], a["revision"]) for a in alerts} == {
        ("seat 2", "phone", 1)
    }
    assert stored == alerts[-1]


async def test_so_is_a_backup_with_a_case_a_dismissal_and_an_account(desk_with):
    """This file must never change either."""
    async with desk_with(keep_rides_seconds=3650 * 86400) as desk:
        await desk.fleet.command("restore", Path(__file__).parent / "data" / "format-1-case.backup")
        await desk.settled()
        desk.web.cookies.delete(COOKIE)
        await desk.post("/login", name="Kim", password="a long password")

        assert await desk.listed(vehicle="cab-7", kind="bag", state="dismissed") == ["r"]
        case, vehicle = await desk.page("/rides/r"), await desk.page("/vehicles/cab-7")
        assert (await desk.web.get("/rides/r/items/1/picture")).status_code == 200
    assert all(words in case for words in ("blue phone", "Passenger: mine", "on shelf 3"))
    assert all(words in vehicle for words in ("dan@example.com", "Quiet until it goes"))


async def test_a_field_from_a_later_release_stays_in_a_record(fleet, context):
    await fleet.open()
    await fleet.alerts()
    await context.redis.append(ride_key("r"), NEW_FIELD)

    await fleet.photograph(PHONE)

    assert len(await fleet.alerts()) == 1
    assert NEW_FIELD in await context.redis.get(ride_key("r"))


async def test_and_in_a_job(context):
    (relay,) = stage_service(context, DESCRIPTOR, WATERSHED, None, 1).subscriptions
    await context.redis.xadd(
        WATERSHED.key, {"body": pack(Job(analysis=Analysis(result=PHONE))) + NEW_FIELD}
    )

    async with consuming(context, relay):
        ((_, fields),) = await eventually(lambda: context.redis.xrange(INFERENCE.key))

    assert NEW_FIELD in fields[b"body"]
