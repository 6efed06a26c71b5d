"""`leftbehind up` under load: its CPU, its delay from last photo to webhook, and its memory."""

import queue
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count as counting
from threading import Event, Thread

import psutil

from leftbehind.bench.figures import BenchError, Figure, percentile
from leftbehind.bench.processes import Usage, free_ports, running, usage_by_part
from leftbehind.bench.workload import Workload
from leftbehind.client import Client, ServerError
from leftbehind.demo import receiver
from leftbehind.folder_runs import FAILURES, REMOTE_WORKERS
from leftbehind.launcher.children import PYTHON
from leftbehind.launcher.stack import plain_environment
from leftbehind.names import ServiceName
from leftbehind.results import reason_name
from leftbehind.runtime.settings import PREFIX
from leftbehind.v1.result_pb2 import REASON_CAMERA_FROZEN

_START_SECONDS, _ALERT_SECONDS = 600, 120
_RIDES_AT_ONCE = 16
_VEHICLES = 500
_WITH_A_MODEL = (ServiceName.INFERENCE, ServiceName.REFINE)
_WITHOUT_A_MODEL = [name for name in ServiceName if name not in _WITH_A_MODEL]


@dataclass
class _Fleet:
    """Sends rides of one camera, each from the next of its vehicles, and times their alerts."""

    client: Client
    numbers: Iterator[int] = field(default_factory=counting)
    awaited: dict[str, Event] = field(default_factory=dict)
    reasons: dict[str, str | None] = field(default_factory=dict)

    def ride(self, pair: tuple[bytes, bytes]) -> float:
        """The seconds from starting to send the last photo until the webhook has the verdict."""
        number = next(self.numbers)
        self.awaited[ride := f"ride-{number}"] = alerted = Event()
        self.client.open_ride(ride, f"cab-{number % _VEHICLES}", ["rear"])
        self.client.add_photo(ride, "rear", "before", pair[0])
        start = time.monotonic()
        self.client.add_photo(ride, "rear", "after", pair[1])
        if not alerted.wait(_ALERT_SECONDS):
            raise BenchError(f"no alert came for {ride}")
        _check(self.reasons.pop(ride))
        return time.monotonic() - start

    def listen(self, events: queue.Queue[receiver.Event]) -> None:
        while True:
            event = events.get()
            self.reasons[event["subject"]] = event["data"]["reason"]
            self.awaited[event["subject"]].set()

    def dry_run(self, pair: tuple[bytes, bytes]) -> None:
        _check(reason_name(self.client.compare(*pair).reason))


def _check(reason: str | None) -> None:
    """A pair that was not analysed is cheap, and would flatter every figure."""
    if reason in map(reason_name, (*FAILURES, REASON_CAMERA_FROZEN)):
        raise BenchError(f"a pair was not analysed: {reason}")


def service_figures(
    workload: Workload, model: str, count: int, compare_ms: float
) -> Iterator[Figure]:
    """`compare_ms` is what a pair cost `compare` in the same run."""
    with _installation(workload, model) as (up, fleet):

        def flat_out(
            send: Callable[[tuple[bytes, bytes]], object], at_once: int, pairs: int
        ) -> tuple[dict[str, float], float]:
            before, start = usage_by_part(up), time.monotonic()
            with ThreadPoolExecutor(at_once) as senders:
                list(senders.map(send, workload.pairs(pairs)))
            rate = pairs / (time.monotonic() - start)
            return _cpu_since(before, up, 1000 / pairs), rate

        flat_out(fleet.ride, _RIDES_AT_ONCE, min(count, 60))
        dry, _ = flat_out(fleet.dry_run, REMOTE_WORKERS, count)
        parts, capacity = flat_out(fleet.ride, _RIDES_AT_ONCE, count)
        for kind, total in (("a dry run", sum(dry.values())), ("a ride", sum(parts.values()))):
            yield Figure(f"services: CPU for {kind}", total, "ms")
            name = f"services: CPU for {kind}, against compare"
            yield Figure(name, total / compare_ms, "times", at_most=2)
        yield from (Figure(f"services: CPU for a ride, {n}", ms, "ms") for n, ms in parts.items())
        yield Figure("services: capacity", capacity, "rides a second")
        yield from _delays(fleet, workload, count, capacity / 2)

        usage, start = usage_by_part(up), time.monotonic()
        time.sleep(min(count / 20, 15))
        idle = _cpu_since(usage, up, 100 / (time.monotonic() - start))
        yield Figure("services: idle", sum(idle.values()), "% of a core", at_most=15)
        for name, part in usage.items():
            most = 150 if name in _WITHOUT_A_MODEL else None
            yield Figure(f"services: resident, {name}", part.resident_megabytes, "MB", at_most=most)
        total = sum(part.megabytes for part in usage.values())
        yield Figure("services: memory in all, shared pages once", total, "MB", at_most=2500)


def _delays(fleet: _Fleet, workload: Workload, count: int, rate: float) -> Iterator[Figure]:
    """Rides start on time whether or not the services keep up, so that no delay is hidden."""
    with ThreadPoolExecutor(256) as senders:
        start, rides = time.monotonic(), []
        for number, pair in enumerate(workload.pairs(count)):
            time.sleep(max(0, start + number / rate - time.monotonic()))
            rides.append(senders.submit(fleet.ride, pair))
    delays = [1000 * ride.result() for ride in rides]
    name = "services: last photo to webhook at half load"
    yield Figure(f"{name}, median", percentile(delays, 50), "ms")
    yield Figure(f"{name}, p99", percentile(delays, 99), "ms", at_most=300)


def _cpu_since(before: dict[str, Usage], up: psutil.Process, scale: float) -> dict[str, float]:
    now = usage_by_part(up)
    return {name: scale * (now[name].cpu_seconds - before[name].cpu_seconds) for name in before}


@contextmanager
def _installation(workload: Workload, model: str) -> Iterator[tuple[psutil.Process, _Fleet]]:
    """With default settings, whatever the user's are, so that nobody gets its alerts."""
    key, (port,) = secrets.token_hex(16), free_ports(1)
    with receiver.webhook_receiver(key) as (url, events):
        own = {"api_key": key, "webhook_url": url, "webhook_secret": key, "model": model}
        environment = plain_environment()
        environment |= {PREFIX + name.upper(): value for name, value in own.items()}
        command = [*PYTHON, "-m", "leftbehind", "up", f"--port={port}", "--http-port=0"]
        log = workload.scratch / "up.log"
        with running([*command, "--data-dir=data"], environment, log) as child:
            end_time = time.monotonic() + _START_SECONDS
            while "\nready\n" not in (said := log.read_text()):
                if child.poll() is not None or time.monotonic() > end_time:
                    raise BenchError(f"the services did not start: {said[-2000:]}")
                time.sleep(0.2)
            with Client(f"127.0.0.1:{port}", key) as client:
                fleet = _Fleet(client)
                Thread(target=fleet.listen, args=[events], daemon=True).start()
                try:
                    yield psutil.Process(child.pid), fleet
                except ServerError as error:
                    raise BenchError(f"a call failed: {error}") from error
