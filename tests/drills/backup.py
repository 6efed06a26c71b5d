"""The drill in which everything is lost but a backup."""

import shutil
import time

import grpc

from leftbehind.client import ServerError
from tests.drills.fleet import Alerts, expect, rides
from tests.drills.local import final_check, installation, settled_status
from tests.support.up import leftbehind
from tests.support.waiting import until
from tests.support.webhook import API_KEY, WEBHOOK_SECRET


def backup(folder, number=2000, **settings):
    """Backs up rides that are delivered, undelivered and still queued, deletes the installation,
    and restores them into a new one that keeps its photos elsewhere."""
    source, file, few = rides(), folder / "backup", max(4, number // 20)
    with Alerts(WEBHOOK_SECRET) as alerts:
        with installation(folder / "old", alerts, **settings) as (up, fleet), up.redis() as redis:
            empty_bytes = redis.info()["used_memory"]
            fleet.send_flat_out(source, number - 2 * few)
            fleet.await_verdicts()
            settled_status(up)
            ride_bytes = (redis.info()["used_memory"] - empty_bytes) / len(fleet.sent)
            alerts.status = 503
            fleet.send(source, 10, few)
            fleet.await_uploads()
            until(lambda: all(fleet.client.get_ride(r.id).revision for r in fleet.sent[-few:]))
            decided = {ride.id: _all_of(fleet.client, ride.id) for ride in fleet.sent}
            up.find("serve refine").suspend()
            fleet.send(source, 10, few)
            fleet.await_uploads()
            with up.client() as client:
                _, vehicle_key = client.create_key("vehicle", "cab-7")
                client.erase_ride("erased")
            backup_seconds = _timed("backup", file, up)
            up.process.kill()
        sent = fleet.sent
        shutil.rmtree(folder / "old", ignore_errors=True)

        alerts.status = 204
        elsewhere = {"photo_store": "redis", "photo_budget_mb": 4096}
        with installation(folder / "new", alerts, **elsewhere, **settings) as (up, fleet):
            restore_seconds = _timed("restore", file, up)
            fleet.sent = sent
            figures = final_check(up, fleet)
            for ride_id, as_it_was in decided.items():
                expect(_all_of(fleet.client, ride_id) == as_it_was, f"{ride_id} has changed")
            with up.client(vehicle_key) as vehicle:
                vehicle.open_ride("another", "cab-7", ["rear"])
                expect(_is_refused_as_erased(vehicle), "an erased ride can come back")
    return {
        "rides": figures["rides"],
        "of which undelivered, and still queued": (few, few),
        "bytes of Redis a decided ride": round(ride_bytes),
        "MB in the file": round(file.stat().st_size / 2**20),
        "seconds to back up, and to restore": (backup_seconds, restore_seconds),
    }


def _all_of(client, ride_id):
    result = client.get_ride(ride_id)
    return result, [client.item_picture(ride_id, index) for index in range(len(result.items))]


def _timed(command, file, up):
    start_time = time.monotonic()
    done = leftbehind(command, file, server=up.grpc, api_key=API_KEY)
    expect(done.returncode == 0, done.stderr)
    return round(time.monotonic() - start_time, 1)


def _is_refused_as_erased(client):
    try:
        client.open_ride("erased", "cab-7", ["rear"])
    except ServerError as error:
        return error.code == grpc.StatusCode.FAILED_PRECONDITION
    return False
