"""What every receiver of alerts has: its own share of the work, its pauses, and its log."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from leftbehind.rides.deliveries import verdict_delivery_id
from leftbehind.runtime import metrics
from leftbehind.runtime.consumer import Retries, Subscription
from leftbehind.runtime.errors import DeliveryError, NotTriedError
from leftbehind.runtime.streaks import FailureStreak
from leftbehind.runtime.streams import REVIEWS, Stream
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.case_pb2 import PROGRESS_DELIVERED, PROGRESS_GIVEN_UP, PROGRESS_WAITING, Attempt
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.ride_pb2 import RideResult

# About three days, enough for a receiver that is down over a weekend. Retries wait on timers, so
# an alert that the receiver rejects holds up no other.
FLEET_RETRIES = Retries(attempts=1200, first_delay_seconds=0.5, longest_delay_seconds=300)
FLEET_AT_ONCE = 32
# Retry-After holds the other alerts back too, but one mistaken header must not silence them all.
LONGEST_PAUSE_SECONDS = 300


class Receiver:
    def __init__(self, name: str, at_once: int) -> None:
        self.name = name
        self._room = at_once
        self._resume_time = 0.0
        self._failures = FailureStreak(f"alerts to {name} keep failing")
        self._delivered = metrics.DELIVERIES.labels(name, "delivered")
        self._failed = metrics.DELIVERIES.labels(name, "failed")

    @property
    def problem(self) -> str:
        return self._failures.problem

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Never waits: what a slow receiver has no room for goes back on a timer."""
        if (paused_seconds := self._resume_time - time.monotonic()) > 0:
            raise NotTriedError(f"{self.name} has asked for a pause", paused_seconds)
        if not self._room:
            raise NotTriedError(f"{self.name} is too slow to take all its alerts")
        self._room -= 1
        try:
            yield
        except DeliveryError as error:
            self._failed.inc()
            self._failures.add(str(error))
            pause_end = time.monotonic() + min(error.wait_seconds, LONGEST_PAUSE_SECONDS)
            self._resume_time = max(self._resume_time, pause_end)
            raise
        else:
            self._delivered.inc()
            self._failures.end()
        finally:
            self._room += 1


def log_attempt(transaction: Transaction, ride_id: str, attempt: Attempt) -> None:
    """By a message: if the handler read the ride, any change to that would have it send again."""
    attempt.time = time.time()
    transaction.send(REVIEWS, RideReview(ride_id=ride_id, attempt=attempt))


def failed_attempt(delivery_id: str, cause: str, is_last: bool) -> Attempt:
    progress = PROGRESS_GIVEN_UP if is_last else PROGRESS_WAITING
    return Attempt(delivery_id=delivery_id, progress=progress, cause=cause)


def fleet_deliveries(
    stream: Stream[RideResult], send: Callable[[RideResult], Awaitable[None]]
) -> Subscription[RideResult]:
    """Gives every verdict on the stream to `send`, which raises DeliveryError if it fails."""
    receiver = Receiver(stream.name, FLEET_AT_ONCE)

    def log(ride: RideResult, transaction: Transaction, attempt: Attempt) -> None:
        # No other can have a case.
        if ride.items or ride.revision > 1:
            attempt.delivery_id = verdict_delivery_id(ride, stream.name)
            log_attempt(transaction, ride.ride_id, attempt)

    async def deliver(ride: RideResult, transaction: Transaction) -> None:
        with receiver.turn():
            await send(ride)
        log(ride, transaction, Attempt(progress=PROGRESS_DELIVERED))

    def note_failure(ride: RideResult, transaction: Transaction, cause: str, last: bool) -> None:
        log(ride, transaction, failed_attempt("", cause, last))

    return Subscription(
        stream,
        deliver,
        FLEET_AT_ONCE,
        retries=FLEET_RETRIES,
        acts_outside=True,
        note_failure=note_failure,
    )
