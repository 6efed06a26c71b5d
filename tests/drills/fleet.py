"""A fleet that sends rides, retries as the API asks, and checks every alert that comes back."""

import heapq
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import count, islice

import grpc
import httpx

from leftbehind.client import Client, ServerError
from leftbehind.results import verdict_name
from leftbehind.samples import dimmed_pair, sample_pair
from tests.support.webhook import Receiver

_SENDERS = 8
# A run fails only if nothing at all happens for this long.
_STALL_SECONDS = 240
_PASSING = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.CANCELLED,
)


class DrillError(AssertionError):
    pass


def expect(condition, complaint):
    if not condition:
        raise DrillError(complaint)


class TryAgainError(Exception):
    def __init__(self, cause, hint_seconds=None):
        super().__init__(cause)
        self.hint_seconds = hint_seconds


@dataclass
class Ride:
    id: str
    # Each camera's before and after photo.
    cameras: dict[str, tuple[bytes, bytes]]
    verdict: str
    over_http: bool
    vehicle: str = "cab-7"
    steps_done: int = 0
    refusals: int = 0
    first_call_time: float | None = None
    accept_time: float | None = None

    @property
    def steps(self):
        """None stands for the opening."""
        return [None, *((c, phase) for phase in ("before", "after") for c in self.cameras)]


def rides(prefix="ride"):
    """Endless. In twenty, seventeen are clear and two have items; one in four has two cameras.

    The clear ones differ by light, so each of them costs a run of the network.
    """
    clear = dimmed_pair()
    special = {
        3: (sample_pair("phone"), "items"),
        9: (sample_pair("covered-lens"), "inconclusive"),
        16: (sample_pair("bag"), "items"),
    }
    for number in count():
        pair, verdict = special.get(number % 20, (clear, "clear"))
        cameras = {"rear": pair} | ({"front": clear} if number % 4 == 0 else {})
        yield Ride(f"{prefix}-{number}", cameras, verdict, over_http=number % 3 == 0)


class Alerts(Receiver):
    """Checks each signature as it comes, since signatures expire."""

    def __init__(self, secret, *address):
        self._secret = secret
        self.by_ride, self.refused_ids = defaultdict(list), defaultdict(set)
        super().__init__(*address)

    def take(self, delivery):
        event = delivery.signed_with(self._secret)
        if delivery.status < 300:
            self.by_ride[event["subject"]].append((time.monotonic(), event))
        else:
            self.refused_ids[event["subject"]].add(event["id"])


@dataclass
class Fleet:
    """Sends a third of its rides over HTTP, and the rest over gRPC."""

    grpc: str
    http: str
    key: str
    alerts: Alerts
    sent: list[Ride] = field(default_factory=list)
    # When each call failed, and how.
    failures: list[tuple[float, str]] = field(default_factory=list)
    calls: int = 0

    def __enter__(self):
        self.client = Client(self.grpc, self.key, timeout_seconds=60, patience_seconds=0)
        self.web = httpx.Client(
            base_url=f"{self.http}/v1/rides/",
            headers={"authorization": f"Bearer {self.key}"},
            timeout=60,
            trust_env=False,
        )
        self._due, self._wake = [], threading.Condition()
        self._error, self._is_closed = None, False
        self._senders = [threading.Thread(target=self._work, daemon=True) for _ in range(_SENDERS)]
        for sender in self._senders:
            sender.start()
        return self

    def __exit__(self, *_):
        with self._wake:
            self._is_closed = True
            self._wake.notify_all()
        for sender in self._senders:
            sender.join()
        self.client.close()
        self.web.close()

    def start(self, ride):
        self.sent.append(ride)
        # Ahead of every retry, so that the pace holds.
        self._schedule(ride, -3600)

    def send(self, source, per_second, number=None, until=lambda: False):
        """At that pace, whether or not the services keep up."""
        start_time = time.monotonic()
        for index, ride in enumerate(islice(source, number)):
            time.sleep(max(0, start_time + index / per_second - time.monotonic()))
            if until():
                break
            self.start(ride)

    def send_flat_out(self, source, number, under_way=24):
        """As fast as the verdicts come."""
        for ride in islice(source, number):
            self._wait(lambda: len(self.sent) - len(self.alerts.by_ride) < under_way)
            self.start(ride)

    def await_uploads(self):
        self._wait(lambda: all(ride.accept_time for ride in self.sent))

    def await_verdicts(self):
        self.await_uploads()
        self._wait(lambda: all(ride.id in self.alerts.by_ride for ride in self.sent))

    def check(self):
        """Raises unless each ride has had its right verdict, under one event id. Gives figures."""
        self.await_verdicts()
        for ride in self.sent:
            events = [event for _, event in self.alerts.by_ride[ride.id]]
            said = {
                (event["id"], event["data"]["verdict"], event["data"]["detail"]) for event in events
            }
            expect(len(said) == 1, f"{ride.id} was decided more than once: {said}")
            expect(events[0]["data"]["verdict"] == ride.verdict, f"{ride.id} was {said}")
        return {
            "rides": len(self.sent),
            "alerts repeated under the same id": sum(
                len(e) - 1 for e in self.alerts.by_ride.values()
            ),
            "calls": self.calls,
            "calls that had to be repeated": dict(Counter(cause for _, cause in self.failures)),
        }

    def check_records(self):
        """Raises unless the stored verdicts are the ones that went out, and no later ones."""
        for ride in self.sent:
            stored = self.client.get_ride(ride.id)
            alert = self.alerts.by_ride[ride.id][0][1]
            found = (stored.event_id, stored.revision, verdict_name(stored.verdict))
            expect(found == (alert["id"], 1, ride.verdict), f"{ride.id} is stored as {found}")

    def delays(self, some):
        """From each ride's last photo to its alert, the shortest first."""
        return sorted(max(0, self.alert_time(ride) - ride.accept_time) for ride in some)

    def alert_time(self, ride):
        return self.alerts.by_ride[ride.id][0][0]

    def _wait(self, is_done):
        progress, progress_time = None, time.monotonic()
        while not is_done():
            if self._error is not None:
                raise DrillError(f"a call was refused for good: {self._error!r}")
            now = (self.calls - len(self.failures), len(self.alerts.by_ride))
            if now != progress:
                progress, progress_time = now, time.monotonic()
            if time.monotonic() - progress_time > _STALL_SECONDS:
                lost = [ride.id for ride in self.sent if ride.id not in self.alerts.by_ride]
                raise DrillError(f"{len(lost)} rides have no verdict, such as {lost[:5]}")
            time.sleep(0.02)

    def _schedule(self, ride, seconds):
        with self._wake:
            heapq.heappush(self._due, (time.monotonic() + seconds, id(ride), ride))
            self._wake.notify()

    def _next_ride(self):
        with self._wake:
            while not self._is_closed:
                seconds = self._due[0][0] - time.monotonic() if self._due else None
                if seconds is not None and seconds <= 0:
                    return heapq.heappop(self._due)[-1]
                self._wake.wait(seconds)

    def _work(self):
        while ride := self._next_ride():
            ride.first_call_time = ride.first_call_time or time.monotonic()
            try:
                for step in ride.steps[ride.steps_done :]:
                    self.calls += 1
                    (self._over_http if ride.over_http else self._over_grpc)(ride, step)
                    ride.steps_done += 1
                ride.accept_time = time.monotonic()
            except TryAgainError as error:
                self.failures.append((time.monotonic(), str(error)))
                ride.refusals += 1
                # A ride that has yet to begin can afford to back off.
                patience = 1 if ride.steps_done else min(ride.refusals, 4)
                self._schedule(ride, (error.hint_seconds or 1) * patience)
            except Exception as error:
                self._error = error

    def _over_grpc(self, ride, step):
        try:
            if step is None:
                self.client.open_ride(
                    ride.id, ride.vehicle, list(ride.cameras), f"owner of {ride.id}"
                )
            else:
                self.client.add_photo(ride.id, *step, _photo(ride, *step))
        except ServerError as error:
            if error.code not in _PASSING:
                raise
            is_overload = error.code == grpc.StatusCode.RESOURCE_EXHAUSTED
            expect(error.retry_seconds or not is_overload, "an overload came with no hint")
            raise TryAgainError(error.code.name, error.retry_seconds) from None

    def _over_http(self, ride, step):
        try:
            if step is None:
                opening = {"vehicle_id": ride.vehicle, "cameras": list(ride.cameras)}
                response = self.web.put(ride.id, json=opening | {"contact": f"owner of {ride.id}"})
            else:
                path = f"{ride.id}/photos/{'/'.join(step)}"
                response = self.web.put(path, content=_photo(ride, *step))
        except httpx.TransportError:
            raise TryAgainError("no connection") from None
        if response.status_code in (429, 503):
            raise TryAgainError(str(response.status_code), float(response.headers["retry-after"]))
        response.raise_for_status()


def _photo(ride, camera, phase):
    return ride.cameras[camera][phase == "after"]


def percentiles(delays):
    return {f"p{p}": round(delays[(len(delays) - 1) * p // 100], 2) for p in (50, 99)}
