"""How quickly the console answers when it holds many cases."""

import asyncio
import random
import time
from datetime import UTC, datetime
from statistics import median

import psutil

from leftbehind.pipeline import Pipeline
from leftbehind.rides import case as cases
from leftbehind.rides.findings import follow_findings
from leftbehind.rides.store import load_ride, save_ride
from leftbehind.runtime.connection import connect
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.transaction import Transaction
from leftbehind.samples import sample_pair
from leftbehind.v1.record_pb2 import RideRecord
from tests.drills.fleet import expect
from tests.support.desk import signed_in
from tests.support.up import Up
from tests.support.webhook import API_KEY

_AT_ONCE = 200


async def store_cases(redis, rides, state_of=lambda: "open"):
    """As the notifier would have. Each is a ride's id, its vehicle, its time and its finding."""
    for start in range(0, len(rides), _AT_ONCE):
        transaction, batch = Transaction(redis), rides[start : start + _AT_ONCE]
        await asyncio.gather(*(load_ride(transaction, ride[0]) for ride in batch))
        for ride in batch:
            record = _decided(*ride)
            cases.decide_item(record.case, 1, cases.STATES[state_of()], "Ada", ride[2])
            save_ride(transaction, record)
        await transaction.commit()


def _decided(ride_id, vehicle_id, moment, finding):
    record = RideRecord(ride_id=ride_id, create_time=moment, first_after_time=moment)
    record.opening.vehicle_id, record.opening.cameras[:] = vehicle_id, ["left"]
    view, result = record.views["left"], record.result
    view.before.blob_key, view.after.blob_key = (f"00/{digit * 32}" for digit in "01")
    view.before.take, view.after.take, view.after.sha256 = 1, 1, b"another"
    view.result.CopyFrom(finding)
    view.pair_time, record.deciding_seconds = moment, random.lognormvariate(-1, 1)
    record.blob_keys[:] = view.before.blob_key, view.after.blob_key
    for item in view.result.items:
        item.camera = "left"
    result.verdict, result.revision = finding.verdict, 1
    result.vehicle_id = vehicle_id
    result.decide_time.GetCurrentTime()
    result.cameras.add(camera="left", result=view.result)
    result.items.extend(view.result.items)
    follow_findings(record, result, moment)
    return record


def inbox(folder, number=100_000, vehicles=500, rounds=40):
    """Times each page over HTTP, with a hundredth of the cases, then a tenth, then all."""
    dice, now = random.Random(0), time.time()
    findings = [Pipeline().compare(*sample_pair(s)) for s in ("phone", "bag", "wallet-and-keys")]
    figures, stored = {}, 0
    with Up(folder, api_key=API_KEY, inference_runtime="onnx") as up, up.client() as client:
        client.set_user("Ada", password := "a long password")
        web = signed_in(up.site("console"), "Ada", password)
        for count in (number // 100, number // 10, number):
            rides = [
                (f"ride-{n}", f"cab-{n % vehicles}", now - dice.uniform(0, 29 * 86400), finding)
                for n, finding in zip(range(stored, count), findings * count, strict=False)
            ]
            asyncio.run(_store(up, rides, dice))
            stored = count
            figures[f"{count} cases"] = _timings(web, dice, now, vehicles, rounds)
        start_time = time.monotonic()
        with web.stream("GET", "/cases.csv?state=all") as export:
            rows = sum(1 for _ in export.iter_lines()) - 1
        expect(rows >= number, f"the export has {rows} rows")
        return figures | {
            "seconds to export all": round(time.monotonic() - start_time, 1),
            "MB of the console": psutil.Process(up.find("serve console").pid).memory_info().rss
            >> 20,
            "KB of Redis a case": round(up.redis().info()["used_memory"] / number / 1024, 1),
        }


async def _store(up, rides, dice):
    states = ("open", "open", "confirmed", "returned", "dismissed")
    async with connect(Settings(redis_url=f"unix://{up.scratch_dir}/redis.sock")) as redis:
        await store_cases(redis, rides, lambda: dice.choice(states))


def _timings(web, dice, now, vehicles, rounds):
    def day():
        return f"{datetime.fromtimestamp(now - dice.uniform(0, 20 * 86400), UTC):%Y-%m-%d}"

    paths = {
        "inbox": lambda: "/",
        "by vehicle": lambda: f"/?vehicle=cab-{dice.randrange(vehicles)}",
        "by kind and time": lambda: f"/?kind=bag&to={day()}",
        "by all three": lambda: f"/?vehicle=cab-{dice.randrange(vehicles)}&kind=keys&to={day()}",
        "no match": lambda: "/?kind=umbrella",
        "a case": lambda: f"/rides/ride-{dice.randrange(100)}",
        "fleet, 30 days": lambda: "/fleet?days=30",
    }
    timings = {}
    for name, path in paths.items():
        taken = [web.get(path()).raise_for_status().elapsed.total_seconds() for _ in range(rounds)]
        timings[name] = f"median {1000 * median(taken):.0f} ms, slowest {1000 * max(taken):.0f}"
    return timings
