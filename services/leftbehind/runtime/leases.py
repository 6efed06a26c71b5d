"""Taking entries from a queue. An entry is leased: unless renewed, it goes to another consumer."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, cast

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from leftbehind.runtime.streams import GROUP, Entries, entries_of

# Every process reads under this one name, since only an entry's idle time says whether its holder
# is alive. So no names pile up in Redis, and none has to be deleted, which could drop entries.
_CONSUMER = "any"


@dataclass(frozen=True)
class Entry:
    id: bytes
    body: bytes
    # How often a handler raised on it, and how often its holder vanished.
    failures: int
    crashes: int


class Leases:
    def __init__(self, redis: Redis, key: str, lease_seconds: float) -> None:
        self._redis = redis
        self._key = key
        self._lease_milliseconds = int(lease_seconds * 1000)

    async def take_new(self, most: int) -> list[Entry]:
        """Waits up to a second for entries that nobody has seen."""
        try:
            reply = await self._redis.xreadgroup(
                GROUP, _CONSUMER, {self._key: ">"}, count=most, block=1000
            )
        except ResponseError as error:
            if not str(error).startswith("NOGROUP"):
                raise
            await self._create_group()
            return []
        return _parse(entries_of(reply), crashes=0)

    async def take_abandoned(self) -> Entry | None:
        """The oldest entry whose lease has run out."""
        try:
            idle: list[dict[str, Any]] = await self._redis.xpending_range(
                self._key, GROUP, "-", "+", count=1, idle=self._lease_milliseconds
            )
        except ResponseError as error:
            if not str(error).startswith("NOGROUP"):
                raise
            return None
        if not idle:
            return None
        # The idle time is checked again, so that of two consumers only one gets it.
        claimed = await self._redis.xclaim(
            self._key, GROUP, _CONSUMER, self._lease_milliseconds, [idle[0]["message_id"]]
        )
        return next(iter(_parse(cast(Entries, claimed), idle[0]["times_delivered"])), None)

    async def renew(self, entry_ids: Collection[bytes]) -> None:
        if entry_ids:
            # JUSTID resets the idle time without counting a delivery.
            await self._redis.xclaim(self._key, GROUP, _CONSUMER, 0, list(entry_ids), justid=True)

    async def give_back(self, entry: Entry) -> None:
        """Ends the lease at once, without holding it against the entry."""
        await self._redis.xclaim(
            self._key,
            GROUP,
            _CONSUMER,
            0,
            [entry.id],
            idle=self._lease_milliseconds,
            retrycount=entry.crashes,
            justid=True,
        )

    async def _create_group(self) -> None:
        try:
            # From the start, since entries may be sent before their consumer first runs.
            await self._redis.xgroup_create(self._key, GROUP, id="0", mkstream=True)
        except ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise


def _parse(entries: Entries, crashes: int) -> list[Entry]:
    return [
        Entry(entry_id, fields.get(b"body", b""), int(fields.get(b"failures", 0)), crashes)
        for entry_id, fields in entries
    ]
