"""What happens to a queued message: handled once, retried, reclaimed, or given up on."""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic

from google.protobuf.message import DecodeError
from redis.asyncio import Redis

from leftbehind.runtime import metrics
from leftbehind.runtime.errors import OUTAGES, DeliveryError, NotMineError, NotTriedError, describe
from leftbehind.runtime.leases import Entry, Leases
from leftbehind.runtime.logs import log
from leftbehind.runtime.pacing import OUTAGE_PAUSE_SECONDS, pause, repeat
from leftbehind.runtime.packing import M, unpack
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.streaks import FailureStreak
from leftbehind.runtime.streams import Stream, entry_time
from leftbehind.runtime.tracing import span
from leftbehind.runtime.transaction import Transaction, transact

# A message that was in hand at this many deaths is taken to be their cause.
MAX_CRASHES = 5

Handler = Callable[[M, Transaction], Awaitable[None]]


@dataclass(frozen=True)
class Retries:
    attempts: int = 5
    first_delay_seconds: float = 0.5
    longest_delay_seconds: float = 300

    def delay_seconds(self, failures: int) -> float:
        doubled = self.first_delay_seconds * 2.0 ** min(failures - 1, 32)
        # Jitter parts the messages that failed together because of one of them.
        return min(doubled, self.longest_delay_seconds) * random.uniform(0.5, 1)

    def attempts_in(self, seconds: float) -> int:
        """What a wait that a receiver asked for uses up, so that the retries end no later."""
        return int(seconds / self.longest_delay_seconds)


@dataclass(frozen=True)
class Subscription(Generic[M]):
    """A handler for a queue. Its writes and the acknowledgement are committed as one."""

    stream: Stream[M]
    handle: Handler[M]
    concurrency: int
    # Runs instead of `handle` when the message goes to the dead letters.
    give_up: Handler[M] | None = None
    retries: Retries = Retries()
    timeout_seconds: float = 120
    # The streams that its output will pass. Its backlog waits while they are crowded.
    later_streams: Sequence[Stream[Any]] = ()
    # For a handler that acts outside Redis, where no commit can stop it. It runs only on an entry
    # that has not been erased, and that a failover would not take back.
    acts_outside: bool = False
    # Writes what a failure leaves behind. It gets the cause, and whether that was the last attempt.
    note_failure: Callable[[M, Transaction, str, bool], None] | None = None


class Consumer(Generic[M]):
    def __init__(
        self,
        subscription: Subscription[M],
        redis: Redis,
        settings: Settings,
        stopping: asyncio.Event,
    ) -> None:
        self._subscription = subscription
        self._stream = subscription.stream
        self._redis = redis
        self._settings = settings
        self._stopping = stopping
        self._leases = Leases(
            redis,
            self._stream.key,
            settings.reclaim_seconds,
            settings.live_seconds,
            [stream.key for stream in subscription.later_streams],
        )
        self._meter = metrics.StreamMeter(self._stream.name)
        self._failures = FailureStreak(f"messages keep failing on the {self._stream.name} stream")
        self._in_hand: dict[bytes, asyncio.Task[None]] = {}

    @property
    def problem(self) -> str:
        """Retries wait on timers, so a stream that looks empty can still be failing."""
        return self._failures.problem

    async def run(self) -> None:
        """Consumes until told to stop, then finishes what is in hand or gives it back."""
        drained = asyncio.Event()
        interval_seconds = self._settings.reclaim_seconds / 4
        async with asyncio.TaskGroup() as loops:
            loops.create_task(repeat(self._renew, drained, interval_seconds))
            await asyncio.gather(
                loops.create_task(repeat(self._take_new, self._stopping)),
                loops.create_task(repeat(self._reclaim, self._stopping, min(interval_seconds, 1))),
                loops.create_task(self._drain()),
            )
            # The last read may have brought entries, which are only given back.
            await asyncio.gather(*self._in_hand.values())
            drained.set()

    async def _take_new(self) -> None:
        room = self._subscription.concurrency - len(self._in_hand)
        if room <= 0:
            await asyncio.wait(self._in_hand.values(), return_when=asyncio.FIRST_COMPLETED)
            return
        for entry in await self._leases.take_new(room):
            self._start(entry)

    async def _reclaim(self) -> None:
        while not self._stopping.is_set() and (entry := await self._leases.take_abandoned()):
            task = self._start(entry)
            if entry.crashes > 1:
                # Suspects go one at a time, so that a deadly one takes no others down with it.
                await asyncio.wait([task])

    async def _renew(self) -> None:
        await self._leases.renew(self._in_hand)

    async def _drain(self) -> None:
        await self._stopping.wait()
        if self._in_hand:
            seconds = self._settings.drain_seconds
            _, unfinished = await asyncio.wait(self._in_hand.values(), timeout=seconds)
            for task in unfinished:
                task.cancel()
            await asyncio.gather(*unfinished, return_exceptions=True)

    def _start(self, entry: Entry) -> asyncio.Task[None]:
        # After an outage, a lease can run out on an entry that is still in hand.
        if entry.id not in self._in_hand:
            self._meter.waited.observe(max(0, time.time() - entry_time(entry.id)))
            self._in_hand[entry.id] = task = asyncio.create_task(self._see_through(entry))
            task.add_done_callback(lambda _: self._in_hand.pop(entry.id))
        return self._in_hand[entry.id]

    async def _see_through(self, entry: Entry) -> None:
        """Waits out outages. An entry that is unsettled when the process stops is given back."""
        logged = False
        with suppress(asyncio.CancelledError):
            while not self._stopping.is_set():
                try:
                    return await self._settle(entry)
                except OUTAGES as error:
                    if not logged:
                        log.warning("holding a message", **self._about(entry, describe(error)))
                    logged = True
                await pause(self._stopping, OUTAGE_PAUSE_SECONDS)
        with suppress(*OUTAGES):
            await self._leases.give_back(entry)

    async def _settle(self, entry: Entry) -> None:
        try:
            await self._attempt(entry)
        except NotMineError:
            await self._postpone(entry, entry.failures, self._settings.reclaim_seconds)

    async def _attempt(self, entry: Entry) -> None:
        try:
            unpack(self._stream.message_type, entry.body)
        except DecodeError as error:
            return await self._bury(entry, describe(error))
        if entry.crashes >= MAX_CRASHES:
            return await self._give_up(entry, f"its consumer died {entry.crashes} times")
        if self._subscription.acts_outside and not await self._leases.is_leased(
            entry, self._settings.confirming_replicas
        ):
            return None
        try:
            with span(self._stream.name, entry.ride, entry.span):
                await self._commit(entry, self._subscription.handle)
            self._failures.end()
        except OUTAGES:
            raise
        except Exception as error:
            await self._fail(entry, error)

    async def _fail(self, entry: Entry, error: Exception) -> None:
        failures, retries = entry.failures + 1, self._subscription.retries
        is_delivery, is_last = isinstance(error, DeliveryError), failures >= retries.attempts
        cause = str(error) if is_delivery else describe(error)
        transaction = Transaction(self._redis)
        if is_last or not isinstance(error, NotTriedError):
            self._meter.failed.inc()
            self._failures.add(cause)
            log.warning("a message failed", attempt=failures, **self._about(entry, cause))
            if (note := self._subscription.note_failure) is not None:
                note(unpack(self._stream.message_type, entry.body), transaction, cause, is_last)
        if is_last:
            return await self._give_up(entry, cause, transaction)
        asked = error.wait_seconds if isinstance(error, DeliveryError) else 0
        seconds = max(asked, retries.delay_seconds(failures))
        await self._postpone(entry, failures + retries.attempts_in(asked), seconds, transaction)

    async def _commit(self, entry: Entry, handle: Handler[M], dead_of: str | None = None) -> None:
        start_time = time.monotonic()

        async def work(transaction: Transaction) -> None:
            async with asyncio.timeout(self._subscription.timeout_seconds):
                await handle(unpack(self._stream.message_type, entry.body), transaction)
            self._close(transaction, entry, dead_of)
            if dead_of is None:
                transaction.after_commit(
                    lambda: self._meter.worked.observe(time.monotonic() - start_time)
                )

        await transact(self._redis, work)

    async def _postpone(
        self, entry: Entry, failures: int, seconds: float, transaction: Transaction | None = None
    ) -> None:
        transaction = transaction or Transaction(self._redis)
        transaction.resend(self._stream, entry.body, entry.ride, time.time() + seconds, failures)
        self._close(transaction, entry)
        await transaction.commit()

    async def _give_up(self, entry: Entry, cause: str, notes: Transaction | None = None) -> None:
        if self._subscription.give_up is None:
            return await self._bury(entry, cause, notes)
        try:
            await self._commit(entry, self._subscription.give_up, dead_of=cause)
        except OUTAGES:
            raise
        except Exception:
            await self._bury(entry, cause)

    async def _bury(self, entry: Entry, cause: str, transaction: Transaction | None = None) -> None:
        transaction = transaction or Transaction(self._redis)
        self._close(transaction, entry, dead_of=cause)
        await transaction.commit()

    def _close(self, transaction: Transaction, entry: Entry, dead_of: str | None = None) -> None:
        transaction.acknowledge(self._stream, entry.id, entry.ride)
        if dead_of is not None:
            log.error("dead letter", exc_info=sys.exception(), **self._about(entry, dead_of))
            keep_seconds = self._settings.keep_rides_seconds
            transaction.bury(self._stream, entry.body, entry.ride, dead_of, keep_seconds)
            transaction.after_commit(self._meter.dead.inc)

    def _about(self, entry: Entry, error: str) -> dict[str, str]:
        about = {"stream": self._stream.name, "entry": entry.id.decode(), "error": error}
        with suppress(DecodeError, NotMineError):
            about["ride"] = self._stream.ride_id(unpack(self._stream.message_type, entry.body))
        return about
