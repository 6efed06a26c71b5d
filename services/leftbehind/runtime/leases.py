"""Taking entries from a queue. An entry is leased: unless renewed, it goes to another consumer."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from leftbehind.runtime.connection import run_script
from leftbehind.runtime.streams import GROUP, Entries, entries_of

# Every process reads under this one name, since only an entry's idle time says whether its holder
# is alive. So no names pile up in Redis, and none has to be deleted, which could drop entries.
_CONSUMER = "any"

# Live entries go first. The group's cursor jumps over those that have waited too long, which
# leaves them in the stream but in nobody's hand: they are the backlog. A second cursor, KEYS[2],
# follows behind and leases them, oldest first, with the room that live entries leave. It waits
# while a later stream, KEYS[3] on, has unread entries, or the backlog would crowd live ones there.
_TAKE = f"""#!lua flags=allow-oom
local stream, most = KEYS[1], tonumber(ARGV[1])
local function cursor_of(key)
  if redis.call('EXISTS', key) == 0 then return '0-0' end
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    local fields = {{}}
    for at = 1, #group, 2 do fields[group[at]] = group[at + 1] end
    if fields['name'] == '{GROUP}' then return fields['last-delivered-id'] end
  end
  return '0-0'
end

local stale_until = string.format('%d', math.max(0, redis.call('TIME')[1] * 1000 - ARGV[2]))
local stale = redis.call('XREVRANGE', stream, stale_until, '(' .. cursor_of(stream), 'COUNT', 1)
if stale[1] then redis.call('XGROUP', 'SETID', stream, '{GROUP}', stale[1][1]) end

local cursor = cursor_of(stream)
local live = redis.call(
  'XREADGROUP', 'GROUP', '{GROUP}', '{_CONSUMER}', 'COUNT', most, 'STREAMS', stream, '>')
local taken = live and live[1][2] or {{}}

local room = most - #taken
for at = 3, #KEYS do
  local unread = redis.call('XRANGE', KEYS[at], '(' .. cursor_of(KEYS[at]), '+', 'COUNT', ARGV[3])
  room = math.min(room, ARGV[3] - #unread)
end

local caught_up, behind = redis.call('GET', KEYS[2]) or '0-0', 0
local look = most + 16
local passed = redis.call('XRANGE', stream, '(' .. caught_up, cursor, 'COUNT', look)
local reached = caught_up
for _, entry in ipairs(passed) do
  local id = entry[1]
  if not redis.call('XPENDING', stream, '{GROUP}', id, id, 1)[1] then
    behind = 1
    if room <= 0 then break end
    redis.call(
      'XCLAIM', stream, '{GROUP}', '{_CONSUMER}', 0, id, 'FORCE', 'RETRYCOUNT', 1, 'JUSTID')
    table.insert(taken, entry)
    room = room - 1
  end
  reached = id
end
if reached ~= caught_up then redis.call('SET', KEYS[2], reached) end
return {{#passed == look and 1 or behind, taken}}
"""
_IS_LEASED = f"""#!lua flags=no-writes
return #redis.call('XPENDING', KEYS[1], '{GROUP}', ARGV[1], ARGV[1], 1)
"""
# How many unread entries in a later stream make the backlog wait.
_CROWD = 8


@dataclass(frozen=True)
class Entry:
    id: bytes
    body: bytes
    # How often a handler raised on it, and how often its holder vanished.
    failures: int
    crashes: int
    # Its ride's tag and the span that sent it, or empty.
    ride: str
    span: str

    @classmethod
    def of(cls, entry_id: bytes, fields: Mapping[bytes, bytes], crashes: int = 0) -> "Entry":
        ride, span = (fields.get(name, b"").decode() for name in (b"ride", b"span"))
        failures = int(fields.get(b"failures", 0))
        return cls(entry_id, fields.get(b"body", b""), failures, crashes, ride, span)


class Leases:
    def __init__(
        self,
        redis: Redis,
        key: str,
        lease_seconds: float,
        live_seconds: float,
        later_keys: Sequence[str] = (),
    ) -> None:
        self._redis = redis
        self._key = key
        self._lease_milliseconds = int(lease_seconds * 1000)
        self._live_milliseconds = int(live_seconds * 1000)
        self._take_keys = [key, f"{key}:caught-up", *later_keys]
        self._is_behind = False
        self._look_time = 0.0

    async def take_new(self, most: int) -> list[Entry]:
        """Waits up to a second for entries that nobody has had."""
        try:
            if entries := await self._take_with_backlog(most):
                return entries
            reply = await self._redis.xreadgroup(
                GROUP, _CONSUMER, {self._key: ">"}, most, block=50 if self._is_behind else 1000
            )
        except ResponseError as error:
            if "NOGROUP" not in str(error):
                raise
            await self._create_group()
            return []
        return [Entry.of(*entry) for entry in entries_of(reply)]

    async def _take_with_backlog(self, most: int) -> list[Entry]:
        """While there is no backlog, looks for one only once a second."""
        if not self._is_behind and time.monotonic() < self._look_time:
            return []
        behind, taken = await run_script(
            self._redis, _TAKE, self._take_keys, [most, self._live_milliseconds, _CROWD]
        )
        self._is_behind, self._look_time = bool(behind), time.monotonic() + 1
        return [
            Entry.of(entry_id, dict(zip(fields[::2], fields[1::2], strict=True)))
            for entry_id, fields in taken
        ]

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
        for entry_id, fields in cast(Entries, claimed):
            return Entry.of(entry_id, fields, crashes=idle[0]["times_delivered"])
        return None

    async def is_leased(self, entry: Entry, replicas: int) -> bool:
        """False if it was ended or erased, or lost in a failover. True only once replicated."""
        return bool(await run_script(self._redis, _IS_LEASED, [self._key], [entry.id], replicas))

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
