"""Refuses uploads while there is no room for them, so that what is accepted is seen through."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OutageError, OverloadError
from leftbehind.runtime.load import NEW_RIDES_FULLNESS, fullest, note_door, read_fullness
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.status_pb2 import Fullness

# The most that the uploads under way may take of one process's memory.
MAX_HELD_BYTES = 128 * 2**20
# A party whose name, having a space, is no vehicle's.
DRY_RUNS = "dry runs"
_FRESH_SECONDS = 0.1


class Door:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._fullness = Fullness()
        self._read_time = -math.inf
        self._reading = asyncio.Lock()
        # In all, and by each party that has a limit of its own.
        self._held_bytes = 0
        self._held_by: Counter[str] = Counter()
        self._has_refused = False
        # The first report comes once the runtime has found the stores to be the right ones.
        self.obstacle = "it is starting"

    async def admit(self, new_ride: bool = False) -> None:
        if self.obstacle:
            raise OutageError(self.obstacle)
        fullness, cause = fullest(await self._recent_fullness())
        if fullness >= (NEW_RIDES_FULLNESS if new_ride else 1):
            self._has_refused |= not new_ride
            raise OverloadError(cause)

    @contextmanager
    def holding(self, party: str = "") -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the size of each piece of an upload as it arrives.

        A named party, such as one vehicle, may hold only half of what all may.
        """
        own_bytes = 0

        def hold(size: int) -> None:
            nonlocal own_bytes
            if party and self._held_by[party] + size > MAX_HELD_BYTES // 2:
                raise OverloadError("too many of your photos are under way at once")
            if self._held_bytes + size > MAX_HELD_BYTES:
                self._has_refused = True
                raise OverloadError("too many photos are arriving at once")
            self._held_bytes += size
            self._held_by[party] += size
            own_bytes += size

        try:
            yield hold
        finally:
            self._held_bytes -= own_bytes
            self._held_by -= Counter({party: own_bytes})

    async def report(self) -> None:
        """Tells the notifier whether a photo that is missing could have got in."""
        context = self._context
        fullness, _ = fullest(await self._recent_fullness())
        try:
            await Transaction(context.redis).commit(context.settings.confirming_replicas)
        except OutageError as error:
            self.obstacle = str(error)
        else:
            self.obstacle = ""
        is_shut = fullness >= 1 or self.obstacle or not context.blobs.is_reachable
        has_refused, self._has_refused = self._has_refused, False
        await note_door(context.redis, not (is_shut or has_refused))

    async def _recent_fullness(self) -> Fullness:
        # Those who come during a reading go by the last one, rather than queue behind an outage.
        is_stale = time.monotonic() - self._read_time > _FRESH_SECONDS
        if is_stale and not self._reading.locked():
            async with self._reading:
                self._fullness = await read_fullness(self._context)
                self._read_time = time.monotonic()
        return self._fullness
