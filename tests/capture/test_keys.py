import asyncio
import json
from collections import defaultdict

import grpc
import pytest
from structlog.testing import capture_logs

from leftbehind.client import Client, ServerError
from leftbehind.v1 import admin_pb2, capture_pb2, vehicle_pb2
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, PHONE
from tests.support.services import stored_photos
from tests.support.waiting import eventually
from tests.support.webhook import API_KEY, WEBHOOK_SECRET

OPENING = {"vehicle_id": "cab-7", "cameras": ["left"]}
UPLOADS = {"OpenRide", "AddPhoto", "EndRide", "GetVehicle"}
RIDES = {"StartRide", "CancelRide", "EraseRide", "RedeliverRide", "Compare"}
RESULTS = {"GetRide", "GetItemPicture", "WatchRides", "ListResults"}
THINGS = {"AddThing", "GetThingPicture", "DeleteThing"}
VEHICLES = {"SetZones", "SetDriver", "ListCameraFaults", *THINGS}


def bearing(secret):
    return {"authorization": f"Bearer {secret}"}


async def new_key(fleet, *rights):
    return (await fleet.call("create_key", *rights))[1]


@pytest.mark.parametrize(
    ("rights", "allowed"),
    [
        (["vehicle", "cab-7"], UPLOADS),
        (["fleet"], UPLOADS | RIDES | RESULTS | VEHICLES | {"GetStatus"}),
        (["monitor"], {"GetStatus", "ListCameraFaults", "metrics"}),
    ],
)
async def test_a_role_may_make_its_own_calls_and_no_others(fleet, rights, allowed):
    key, over_grpc = bearing(await new_key(fleet, *rights)), set()
    await fleet.open(ride="cab-7")
    async with grpc.aio.insecure_channel(fleet.addresses["grpc"]) as channel:
        for file in (capture_pb2, vehicle_pb2, admin_pb2):
            (api,) = file.DESCRIPTOR.services_by_name.values()
            for method in api.methods:
                # As the first field: a ride, a vehicle, or no cursor, which ends a watch.
                call = channel.unary_unary(f"/{api.full_name}/{method.name}")
                code = await call(b"\x0a\x05cab-7", metadata=tuple(key.items())).code()
                if code != grpc.StatusCode.PERMISSION_DENIED:
                    over_grpc.add(method.name)
    names = defaultdict(lambda: "cab-7", phase="after", index=0)
    routes = {
        call["operationId"].title().replace("_", ""): (verb, "../.." + path.format_map(names))
        for path, calls in (await fleet.api.get("../openapi.json")).json()["paths"].items()
        for verb, call in calls.items()
    } | {"metrics": ("GET", "../../metrics")}
    over_http = {
        name
        for name, route in routes.items()
        if (await fleet.http.request(*route, headers=key)).status_code != 403
    }

    assert over_grpc == allowed - {"metrics"}
    assert over_http == allowed & routes.keys()


async def test_a_vehicle_uploads_only_for_itself_and_learns_nothing_of_the_passenger(fleet):
    own, other = [bearing(await new_key(fleet, "vehicle", cab)) for cab in ("cab-7", "cab-8")]
    await fleet.open(contact="Zoë")
    await fleet.photograph(PHONE)
    await fleet.alerts()

    async def put(path, key, **body):
        return await fleet.http.put(path, headers=key, **body)

    repeat = (await put("r/photos/left/after", own, content=noise_photo(1))).json()
    assert (repeat["verdict"], repeat["contact"], repeat["items"]) == ("items", None, [])
    for refused in (
        await put("r/photos/left/after?take=2", other, content=noise_photo(2)),
        await put("r", other, json=OPENING | {"vehicle_id": "cab-8"}),
        await put("new", other, json=OPENING),
        await put("new", own, json=OPENING | {"contact": "anyone"}),
    ):
        assert refused.status_code == 403
    assert (await put("new", own, json=OPENING)).status_code == 200


async def test_photos_sent_ahead_by_another_vehicle_do_not_count(fleet, context):
    stranger = bearing(await new_key(fleet, "vehicle", "cab-8"))
    for seed, phase in enumerate(("before", "after"), 7):
        await fleet.http.put(f"r/photos/left/{phase}", content=noise_photo(seed), headers=stranger)
    await fleet.analyse(CLEAR)

    await fleet.open()
    assert await fleet.alerts() == []
    await fleet.photograph(PHONE)

    assert [alert["verdict"] for alert in await fleet.alerts()] == ["items"]
    assert len(stored_photos(context)) == 2


async def test_keys_are_made_rotated_and_revoked_by_command_and_kept_nowhere(fleet, context):
    async def works(secret):
        return (await fleet.http.get("r", headers=bearing(secret))).status_code == 404

    async def new(*arguments):
        return json.loads((await fleet.command("keys", *arguments, "--json")).stdout)

    with capture_logs() as logs:
        first = await new("create", "Fleet", "--note", "dispatch [bold]")
        second = await new("rotate", first["id"])
        assert await works(first["secret"])
        assert await works(second["secret"])
        third = await new("rotate", second["id"], "--overlap-hours", 0)
        await fleet.command("keys", "revoke", first["id"])
        listed = (await fleet.command("keys", "list")).stdout
        mistake = await fleet.command("keys", "revoke", third["secret"])

    assert [await works(key["secret"]) for key in (first, second, third)] == [False, False, True]
    assert not await works(third["secret"][:-1])
    (line,) = listed.splitlines()[1:]
    assert line.split()[:2] == [third["id"], "fleet"]
    assert line.endswith("dispatch [bold]")
    assert mistake.returncode == 2
    seen = repr((logs, listed, mistake.stderr, await context.redis.hgetall("leftbehind:keys")))
    assert third["id"] in repr(logs)
    assert not any(key["secret"] in seen for key in (first, second, third))


@pytest.mark.parametrize(
    "rights", [["vehicle"], ["fleet", "cab-7"], ["vehicle", "a b"], ["fleet", "", "\n"]]
)
async def test_a_key_that_makes_no_sense_is_refused(fleet, rights):
    with pytest.raises(ServerError) as caught:
        await new_key(fleet, *rights)

    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


async def test_a_revoked_key_gets_no_more_verdicts_on_its_open_watch(fleet):
    key, secret = await fleet.call("create_key", "fleet")
    with Client(fleet.addresses["grpc"], secret) as client:
        watch = await asyncio.to_thread(client.watch)
        await fleet.call("revoke_key", key.id)
        await fleet.open()
        await fleet.photograph(PHONE)

        with pytest.raises(ServerError, match="refused the API key"):
            await asyncio.to_thread(next, watch)


async def test_old_secrets_work_beside_new_ones_while_they_are_set(running, receiver):
    new_secret = "whsec_YSBuZXcgc2VjcmV0"
    changed = {"api_key": "new", "webhook_secret": new_secret}
    async with running(**changed, old_api_key=API_KEY, old_webhook_secret=WEBHOOK_SECRET) as fleet:
        await fleet.open()
        await fleet.photograph(PHONE)
        (delivery,) = await eventually(lambda: receiver.deliveries)
        assert (await fleet.http.get("r", headers=bearing("new"))).status_code == 200
    async with running(**changed) as fleet:
        assert (await fleet.http.get("r")).status_code == 401

    assert delivery.event == delivery.signed_with(new_secret)


async def test_the_key_that_up_made_goes_to_this_machine_alone(fleet, tmp_path):
    (tmp_path / "api-key").write_text(API_KEY + "\n")
    local = await fleet.command("keys", "list", api_key="", data_dir=tmp_path)
    other = await fleet.command("keys", "list", api_key="", data_dir=tmp_path, server="unix:none")

    assert local.returncode == 0
    assert (other.returncode, "needs the API key" in other.stderr) == (2, True)
