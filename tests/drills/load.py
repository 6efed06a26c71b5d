"""Drills in which nothing fails, but much is asked."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psutil

from leftbehind.bench.processes import usage_by_part
from tests.drills.fleet import expect, percentiles, rides
from tests.drills.local import final_check, installation, settled_status

# What still counts as flat: allocators keep a little more after each new peak.
_SLACK_SHARE, _SLACK_MB = 0.02, 2


def burst(folder, seconds=10, max_backlog=200, redis_mb=None, **settings):
    """Measures the capacity, offers ten times as much, and waits for it to drain.

    With `redis_mb`, Redis holds the photos and has only that much memory, as in the chart.
    """
    source, warm_up = rides(), 200
    if redis_mb:
        settings |= {
            "photo_store": "redis",
            "photo_budget_mb": redis_mb // 2,
            "keep_rides_seconds": 20,
        }
    with (
        installation(folder, max_backlog=max_backlog, **settings) as (up, fleet),
        ThreadPoolExecutor() as pool,
        up.client() as client,
        up.redis() as redis,
    ):
        redis.config_set("maxmemory", (redis_mb or 0) * 2**20)
        start_time = time.monotonic()
        fleet.send_flat_out(source, warm_up, under_way=24)
        fleet.await_verdicts()
        capacity = warm_up / (time.monotonic() - start_time)

        def offer():
            # A little more, since the senders share the cores and fall behind.
            fleet.send(source, 12 * capacity, round(12 * capacity * seconds))
            fleet.await_verdicts()

        start_time, fullest = time.monotonic(), defaultdict(float)
        offering = pool.submit(offer)
        while not offering.done():
            for limit, value in client.status().fullness.ListFields():
                fullest[limit.name] = round(max(fullest[limit.name], value), 2)
            time.sleep(0.2)
        offering.result()
        drain_seconds = time.monotonic() - start_time
        # Rides that are kept so briefly have no records left to check.
        figures = fleet.check() if redis_mb else final_check(up, fleet)
        expect("errorstat_OOM" not in redis.info("errorstats"), "Redis filled up")

    offered = fleet.sent[warm_up:]
    rate = len(offered) / (max(ride.first_call_time for ride in offered) - start_time)
    expect(
        rate >= 10 * capacity,
        f"only {rate / capacity:.1f} times the capacity was offered",
    )
    causes = set(figures["calls that had to be repeated"])
    expect(causes == {"429", "RESOURCE_EXHAUSTED"}, f"calls failed with {causes or 'nothing'}")
    expect(max(fullest.values()) < 1.1, f"a limit was passed: {fullest}")
    return figures | {
        "capacity in rides a second": round(capacity, 1),
        "rides in the burst": len(offered),
        "offered a second": round(rate),
        "highest fullness": dict(fullest),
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
                memory[name].append(round(megabytes, 1))
            memory["redis's data"].append(round(redis.info()["used_memory"] / 2**20, 1))
        seconds, at_end = time.monotonic() - start_time, _usage(up)
        figures = fleet.check()
        time.sleep(brief["keep_rides_seconds"] + 5)
        settled_status(up)
        keys_left, photos_left = redis.dbsize(), len(list(up.data_dir.glob("photos/*/*")))

    for name, series in memory.items():
        early, late = max(series[1:4]), min(series[-2:])
        expect(late < early * (1 + _SLACK_SHARE) + _SLACK_MB, f"{name} grows: {series} MB")
    expect(keys_left < 30, f"{keys_left} keys outlast the rides")
    expect(photos_left <= 2, f"{photos_left} photos outlast the rides, of a car with two cameras")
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
    parts = usage_by_part(psutil.Process(up.process.pid))
    return {name: (part.megabytes, part.cpu_seconds) for name, part in parts.items()}
