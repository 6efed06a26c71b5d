"""Drills in which nothing fails, but much is asked."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from leftbehind.names import ServiceName
from tests.drills.fleet import expect, percentiles, rides
from tests.drills.local import final_check, installation, settled_status

# What still counts as flat: allocators keep a little more after each new peak.
_SLACK_SHARE, _SLACK_MB = 0.05, 12


def burst(folder, seconds=10, max_backlog=200, **settings):
    """Measures the capacity, offers ten times as much, and waits for it to drain."""
    source, warm_up = rides(), max_backlog
    with (
        installation(folder, max_backlog=max_backlog, **settings) as (up, fleet),
        ThreadPoolExecutor() as pool,
        up.client() as client,
    ):
        start_time = time.monotonic()
        fleet.send_flat_out(source, warm_up, under_way=max_backlog // 8)
        fleet.await_verdicts()
        capacity = warm_up / (time.monotonic() - start_time)

        def offer():
            fleet.send(source, 10 * capacity, round(10 * capacity * seconds))
            fleet.await_verdicts()

        start_time, fullest = time.monotonic(), 0
        offering = pool.submit(offer)
        while not offering.done():
            fullest = max(fullest, client.status().fullness.backlog)
            time.sleep(0.2)
        offering.result()
        drain_seconds = time.monotonic() - start_time
        figures = final_check(up, fleet)

    causes = set(figures["calls that had to be repeated"])
    expect(causes == {"429", "RESOURCE_EXHAUSTED"}, f"calls failed with {causes or 'nothing'}")
    expect(fullest < 1.25, f"the backlog grew to {fullest:.0%} of its limit")
    return figures | {
        "capacity in rides a second": round(capacity, 1),
        "rides in the burst": len(fleet.sent) - warm_up,
        "longest backlog": round(fullest * max_backlog),
        "seconds until the last verdict": round(drain_seconds),
    }


def soak(folder, number=10_000, **settings):
    """Memory after each tenth of the rides. Rides are kept for only a minute, so Redis's must be
    flat too. Also measures what a pair costs each service."""
    source, memory = rides(), defaultdict(list)
    brief = {"keep_rides_seconds": 60, "keep_photos_seconds": 10}
    with installation(folder, **brief, **settings) as (up, fleet), up.redis() as redis:
        fleet.send(source, per_second=4, number=100)
        fleet.await_verdicts()
        quiet_delays = percentiles(fleet.delays(fleet.sent))
        first, start_time, at_start = len(fleet.sent), time.monotonic(), _usage(up)
        for _ in range(10):
            fleet.send_flat_out(source, number // 10)
            fleet.await_verdicts()
            for name, (megabytes, _) in _usage(up).items():
                memory[name].append(round(megabytes))
            memory["redis's data"].append(round(redis.info()["used_memory"] / 2**20, 1))
        seconds, at_end = time.monotonic() - start_time, _usage(up)
        figures = fleet.check()
        time.sleep(brief["keep_rides_seconds"] + 5)
        settled_status(up)
        keys_left, photos_left = redis.dbsize(), len(list(up.data_dir.glob("photos/*/*")))

    for name, series in memory.items():
        early, late = max(series[1:4]), min(series[-2:])
        slack = _SLACK_MB / 12 if name == "redis's data" else _SLACK_MB
        expect(late < early * (1 + _SLACK_SHARE) + slack, f"{name} grows: {series} MB")
    expect(keys_left < 30, f"{keys_left} keys outlast the rides")
    expect(not photos_left, f"{photos_left} photos outlast the rides")
    pairs = sum(len(ride.cameras) for ride in fleet.sent[first:])
    return figures | {
        "pairs a second": round(pairs / seconds, 1),
        "seconds from last photo to alert, at 4 rides a second": quiet_delays,
        "CPU ms a pair": {
            n: round(1000 * (at_end[n][1] - at_start[n][1]) / pairs, 1) for n in at_end
        },
        "MB after each tenth": {name: " ".join(map(str, each)) for name, each in memory.items()},
        "keys left": keys_left,
    }


def _usage(up):
    """Each part's megabytes, with shared pages split among their users, and its CPU seconds."""
    parts = {name.value: [up.find(f"serve {name}")] for name in ServiceName}
    replica = up.find("ray::ServeReplica")
    parts["ray replica"] = [replica]
    parts["rest of ray"] = [p for p in parts["inference"][0].children(True) if p != replica]
    parts["redis"] = [up.find("redis-server")]
    parts["up"] = [psutil.Process(up.process.pid)]
    usage = {}
    for name, processes in parts.items():
        megabytes = cpu_seconds = 0
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                megabytes += process.memory_full_info().pss / 2**20
                cpu_seconds += sum(process.cpu_times()[:2])
        usage[name] = megabytes, cpu_seconds
    return usage
