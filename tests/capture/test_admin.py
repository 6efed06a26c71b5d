import json
import re
from dataclasses import replace

import pytest

from leftbehind.runtime.consumer import Retries
from leftbehind.runtime.stage import stage_service
from leftbehind.runtime.streams import PREPROCESS, REFINE
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.refine_pb2 import DESCRIPTOR
from tests.support.cabins import noise_photo
from tests.support.fleet import PHONE
from tests.support.redis_server import queued, send
from tests.support.services import consuming, stored_photos
from tests.support.waiting import eventually


async def test_a_pair_that_keeps_failing_is_inconclusive_until_it_is_replayed(fleet, context):
    is_mended = False

    async def analyse(*_):
        if not is_mended:
            raise ValueError("a bug\x1b[2J")
        return Analysis(result=PHONE)

    (relay,) = stage_service(context, DESCRIPTOR, REFINE, analyse, 1).subscriptions
    await fleet.open()
    await fleet.upload()
    await send(context.redis, REFINE, (await queued(context.redis, PREPROCESS))[0])
    async with consuming(context, replace(relay, retries=Retries(2, 0.01))):
        await eventually(fleet.alerts)
        table = (await fleet.command("dead-letters", "list")).stdout
        (letter,) = json.loads((await fleet.command("dead-letters", "list", "--json")).stdout)
        is_mended = True
        assert (await fleet.command("dead-letters", "replay", "--all")).returncode == 0
        await eventually(lambda: len(fleet.receiver.deliveries) == 2)
        again = await fleet.command("dead-letters", "replay", letter["id"])

    assert re.search(rf"{letter['id']} .* refine +r +ValueError: a bug \[2J", table)
    assert [
        (alert["revision"], alert["verdict"], alert["reason"]) for alert in await fleet.alerts()
    ] == [
        (1, "inconclusive", "analysis_failed"),
        (2, "items", None),
    ]
    assert (again.returncode, "no dead letter" in again.stderr) == (2, True)


async def test_an_unreadable_dead_letter_is_listed_and_can_be_dropped(fleet, context):
    await context.redis.xadd("leftbehind:stream:notifier", {"body": b"\x01\xff\xff"})
    (letter,) = await eventually(lambda: fleet.call("dead_letters"))

    assert (await fleet.command("dead-letters", "drop")).returncode == 2
    assert (await fleet.command("dead-letters", "drop", letter.id)).returncode == 0
    assert (letter.stream, letter.ride_id) == ("notifier", "")
    assert await fleet.call("dead_letters") == []


async def test_status_names_what_is_wrong(fleet, redis_server):
    await fleet.upload()
    shown = await fleet.command("status")
    redis_server.kill()
    without_redis = await fleet.command("status", "--json")
    redis_server.start()

    assert shown.returncode == without_redis.returncode == 1
    assert re.search(r"^notifier +yes", shown.stdout, re.MULTILINE)
    assert re.search(r"^preprocess +1 ", shown.stdout, re.MULTILINE)
    assert "problem: no inference process is ready" in shown.stdout
    assert "does not answer" in json.loads(without_redis.stdout)["problems"][0]


@pytest.fixture
async def backup(fleet, tmp_path):
    await fleet.open()
    await fleet.photograph(PHONE)
    await fleet.alerts()
    assert (await fleet.command("backup", tmp_path / "backup")).returncode == 0
    return tmp_path / "backup"


async def test_a_restore_changes_no_ride_that_is_there_and_revives_none(fleet, backup, context):
    present = await fleet.command("restore", backup)
    assert len(stored_photos(context)) == 2
    await fleet.http.delete("r")
    erased = await fleet.command("restore", backup)

    assert backup.stat().st_mode & 0o077 == 0
    for done in (present, erased):
        assert done.stdout.startswith(
            "added 0 rides, 0 photos, 0 vehicles and 0 keys, of 1 rides, 2 photos"
        )
    assert len(await fleet.alerts()) == 1
    assert stored_photos(context) == []


async def test_a_damaged_backup_is_refused_whole(fleet, backup, context):
    whole = backup.read_bytes()
    await context.redis.delete("leftbehind:ride:r")
    flipped = whole[:-200] + bytes([whole[-200] ^ 1]) + whole[-199:]
    for content in (whole[:-20], flipped, b"", b"rides,photos\n"):
        backup.write_bytes(content)
        refused = await fleet.command("restore", backup)

        assert (refused.returncode, str(backup) in refused.stderr) == (2, True)
    assert (await fleet.http.get("r")).status_code == 404


async def test_a_backup_that_fails_leaves_the_last_one(fleet, backup):
    whole, beside = backup.read_bytes(), set(backup.parent.iterdir())

    assert (await fleet.command("backup", backup, api_key="wrong")).returncode == 1
    assert (backup.read_bytes(), set(backup.parent.iterdir())) == (whole, beside)


async def test_a_photo_that_arrives_ahead_of_the_restore_joins_its_ride(fleet, context, tmp_path):
    await fleet.open(contact="Zoë")
    await fleet.http.put("r/photos/left/before", content=noise_photo(0))
    await fleet.command("backup", tmp_path / "backup")
    await fleet.alerts()
    await context.redis.delete("leftbehind:ride:r")

    await fleet.http.put("r/photos/left/after", content=noise_photo(1))
    await fleet.command("restore", tmp_path / "backup")
    job = await fleet.analyse(PHONE)

    assert [(a["verdict"], a["contact"]) for a in await fleet.alerts()] == [("items", "Zoë")]
    assert await context.blobs.get(job.before_blob_key) == noise_photo(0)


async def test_in_whatever_order_backups_are_restored_what_was_ended_stays_so(
    fleet, context, backup
):
    key, _ = await fleet.call("create_key", "admin")
    await fleet.command("backup", backup)
    await fleet.call("revoke_key", key.id)
    await fleet.call("erase_ride", "r")
    await fleet.command("backup", newer := backup.with_name("newer"))

    for order in ((backup, newer), (newer, backup)):
        await fleet.alerts()
        await context.redis.delete("leftbehind:keys", *await context.redis.keys("*erased*"))
        for file in order:
            assert (await fleet.command("restore", file)).returncode == 0

        assert await fleet.call("keys") == []
        assert (await fleet.http.get("r")).status_code == 404
        await eventually(lambda: not stored_photos(context))


async def test_a_backup_goes_on_past_a_lost_photo_and_says_so(fleet, backup, context):
    (lost, _) = (context.settings.data_dir / "photos").glob("*/*")
    lost.unlink()
    lost.symlink_to(lost.name)

    done = await fleet.command("backup", backup)

    assert done.stdout.startswith("saved 1 rides, 1 photos")
    assert (done.returncode, "1 more photos are missing" in done.stderr) == (1, True)


async def test_status_tells_of_a_webhook_that_keeps_failing(fleet, receiver):
    receiver.status = 500
    for ride in "abc":
        await fleet.open(ride=ride)
        await fleet.photograph(PHONE, ride=ride)

    async def is_said():
        return "the webhook answered 500" in str((await fleet.call("status")).problems)

    await eventually(is_said)


async def test_an_argument_that_is_no_text_is_explained(fleet):
    assert (await fleet.command("erase", "\udcff")).stderr == "error: an argument is not UTF-8\n"
