"""Refuses uploads while there is no room for them, so that what is accepted is seen through."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OverloadError
from leftbehind.runtime.load import NEW_RIDES_FULLNESS, fullest, note_door, read_fullness
from leftbehind.v1.status_pb2 import Fullness

# The most that the uploads under way may take of one process's memory.
MAX_HELD_BYTES = 128 * 2**20
_FRESH_SECONDS = 0.1


class Door:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._fullness = Fullness()
        self._read_time = -math.inf
        self._reading = asyncio.Lock()
        self._held_bytes = 0
        self._has_refused = False

    async def admit(self, new_ride: bool = False) -> None:
        fullness, cause = fullest(await self._recent_fullness())
        if fullness >= (NEW_RIDES_FULLNESS if new_ride else 1):
            self._has_refused |= not new_ride
            raise OverloadError(cause)

    @contextmanager
    def holding(self) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with the size of each piece of an upload as it arrives."""
        own_bytes = 0

        def hold(size: int) -> None:
            nonlocal own_bytes
            if self._held_bytes + size > MAX_HELD_BYTES:
                self._has_refused = True
                raise OverloadError("too many photos are arriving at once")
            self._held_bytes += size
            own_bytes += size

        try:
            yield hold
        finally:
            self._held_bytes -= own_bytes

    async def report(self) -> None:
        """Tells the notifier whether a photo that is missing could have got in."""
        fullness, _ = fullest(await self._recent_fullness())
        was_open = fullness < 1 and not self._has_refused and self._context.blobs.is_reachable
        self._has_refused = False
        await note_door(self._context.redis, was_open)

    async def _recent_fullness(self) -> Fullness:
        # Those who come during a reading go by the last one, rather than queue behind an outage.
        is_stale = time.monotonic() - self._read_time > _FRESH_SECONDS
        if is_stale and not self._reading.locked():
            async with self._reading:
                self._fullness = await read_fullness(self._context)
                self._read_time = time.monotonic()
        return self._fullness
