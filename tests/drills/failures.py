"""Drills in which parts die."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from leftbehind.names import SIX_SERVICES
from tests.drills.fleet import Alerts, expect, percentiles, rides
from tests.drills.local import final_check, installation
from tests.support.sentinel import SentinelGroup
from tests.support.waiting import until
from tests.support.webhook import WEBHOOK_SECRET

VICTIMS = {name.value: f"serve {name}" for name in SIX_SERVICES} | {
    "ray replica": "ray::ServeReplica",
    "redis": "redis-server",
}


def kills(folder, number=2000, per_second=5, pause_seconds=4, seed=0, **settings):
    """SIGKILL for each service, a Ray replica and Redis, at random, while rides flow."""
    dice, killed = random.Random(seed), Counter()
    with installation(folder, **settings) as (up, fleet), ThreadPoolExecutor() as pool:
        sending = pool.submit(fleet.send, rides(), per_second, number)
        while not sending.done() or len(killed) < len(VICTIMS):
            # In rounds, so that each gets its share.
            name = dice.choice([n for n in VICTIMS if killed.get(n, 0) == _least(killed)])
            time.sleep(dice.uniform(0, 2 * pause_seconds))
            if (victim := up.find(VICTIMS[name])) is not None:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
                    killed[name] += 1
        sending.result()
        return final_check(up, fleet) | {"kills": dict(killed)}


def _least(killed):
    return min(killed.get(name, 0) for name in VICTIMS)


def outage(folder, seconds=600, per_second=2, **settings):
    """Inference is down for ten minutes while rides flow, and they go on flowing afterwards."""
    source, is_over = rides(), threading.Event()
    with installation(folder, **settings) as (up, fleet), ThreadPoolExecutor() as pool:
        sending = pool.submit(fleet.send, source, per_second, until=is_over.is_set)
        try:
            end_time = time.monotonic() + seconds
            while time.monotonic() < end_time:
                with suppress(psutil.NoSuchProcess, AttributeError):
                    up.find(VICTIMS["inference"]).kill()
                time.sleep(0.3)
            backlog = [ride for ride in fleet.sent if ride.id not in fleet.alerts.by_ride]
            decided = len(fleet.alerts.by_ride)
            until(lambda: len(fleet.alerts.by_ride) > decided)
            back_time, first_live = time.monotonic(), len(fleet.sent)
            while not all(ride.id in fleet.alerts.by_ride for ride in backlog):
                expect(time.monotonic() < back_time + 3600, "the backlog does not drain")
                time.sleep(0.2)
            drain_seconds, live = time.monotonic() - back_time, fleet.sent[first_live:]
        finally:
            is_over.set()
        sending.result()
        figures = final_check(up, fleet)
        ahead = sum(fleet.alert_time(ride) < back_time + drain_seconds for ride in live)
        expect(ahead > len(live) / 2, "live rides waited behind the backlog")
        return figures | {
            "rides in the backlog": len(backlog),
            "seconds to drain it": round(drain_seconds),
            "live rides meanwhile": len(live),
            "their seconds from last photo to alert": percentiles(fleet.delays(live)),
        }


def webhook(folder, seconds=600, per_second=1, pause_seconds=60, **settings):
    """The webhook is down while rides flow, and the notifier is killed again and again.

    For the first half it answers 503, which shows each alert's first id. Then its port is shut.
    """
    is_over, killed = threading.Event(), 0
    with Alerts(WEBHOOK_SECRET) as refusing, installation(folder, refusing, **settings) as both:
        (up, fleet), refusing.status = both, 503
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(fleet.send, rides(), per_second, until=is_over.is_set)
            try:
                until(lambda: refusing.refused_ids)
                for half in range(2):
                    for _ in range(max(1, round(seconds / 2 / pause_seconds))):
                        time.sleep(min(pause_seconds, seconds / 2))
                        until(lambda: up.find(VICTIMS["notifier"])).kill()
                        killed += 1
                    if half == 0:
                        refusing.__exit__()
            finally:
                is_over.set()
        sending.result()
        with Alerts(WEBHOOK_SECRET, refusing.server_address) as fleet.alerts:
            back_time = time.monotonic()
            while (
                len(fleet.alerts.by_ride) < len(fleet.sent) and time.monotonic() < back_time + 330
            ):
                time.sleep(0.2)
            drain_seconds, figures = time.monotonic() - back_time, final_check(up, fleet)
    for ride_id, first_ids in refusing.refused_ids.items():
        last_id = fleet.alerts.by_ride[ride_id][0][1]["id"]
        expect(first_ids == {last_id}, f"{ride_id} came as {first_ids}, and then as {last_id}")
    return figures | {
        "kills": killed,
        "alerts first seen while it refused": len(refusing.refused_ids),
        "seconds until the last had come": round(drain_seconds),
    }


def failover(folder, number=2000, per_second=5, least_failovers=1, **settings):
    """Sentinel replaces a master that has died with writes that its replicas never got."""
    failovers = 0
    with (
        SentinelGroup(folder / "redis") as group,
        installation(folder, photo_store="redis", **group.settings, **settings) as (up, fleet),
        ThreadPoolExecutor() as pool,
    ):
        sending = pool.submit(fleet.send, rides(), per_second, number)
        until(lambda: fleet.alerts.by_ride)
        while failovers < least_failovers or not sending.done():
            group.fail_over()
            failovers += 1
            with suppress(TimeoutError):
                sending.result(timeout=30)
        sending.result()
        return final_check(up, fleet) | {"failovers": failovers}
