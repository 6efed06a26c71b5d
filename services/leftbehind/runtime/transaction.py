"""Writes to Redis that happen together or not at all."""

import hashlib
import math
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

from redis.asyncio import Redis

from leftbehind.runtime.connection import Argument, run_script
from leftbehind.runtime.packing import M, pack
from leftbehind.runtime.streams import (
    DEAD_LETTERS_KEY,
    GROUP,
    LOGGED_PREFIX,
    LUA_MEMBER_PARTS,
    QUEUED_PREFIX,
    Stream,
    ride_tag,
)
from leftbehind.runtime.timers import TIMERS_KEY, timer_member
from leftbehind.runtime.tracing import current_span_id

T = TypeVar("T")

# A script, since MULTI cannot make its writes depend on an acknowledgement. Each step is one key in
# KEYS and, in ARGV, a command, a count and that many arguments. Checks come before writes. Three
# commands are ours: UNCHANGED is a check, INDEX notes the entry that was just added, and PURGE
# deletes all that an index names.
_STEPS = f"""{LUA_MEMBER_PARTS}
local at, added = 1, nil
for _, key in ipairs(KEYS) do
  local command, first = ARGV[at], at + 2
  at = first + tonumber(ARGV[at + 1])
  if command == 'UNCHANGED' then
    if redis.sha1hex(redis.call('GET', key) or '') ~= ARGV[first] then return 'changed' end
  elseif command == 'INDEX' then
    redis.call('SADD', key, added)
  elseif command == 'PURGE' then
    for _, member in ipairs(redis.call('SMEMBERS', key)) do
      local holder, id = member_parts(member)
      if holder == '{TIMERS_KEY}' then
        redis.call('ZREM', holder, id)
      else
        redis.call('XACK', holder, '{GROUP}', id)
        redis.call('XDEL', holder, id)
      end
    end
    redis.call('DEL', key)
  else
    local reply = redis.call(command, key, unpack(ARGV, first, at - 1))
    if command == 'XADD' then added = key .. ' ' .. reply end
    if reply == 0 and (command == 'XACK' or command == 'XDEL') then return 'already ended' end
  end
end
return 'written'
"""
# With the first line, a full or read-only Redis refuses the whole script rather than half of it.
_COMMIT = "#!lua" + _STEPS
# A full Redis must still let work finish and data go, or it would stay full.
_COMMIT_TO_DRAIN = "#!lua flags=allow-oom" + _STEPS


class Transaction:
    """Collects reads and writes. Nothing is written before the commit."""

    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        # Set for work that leads to less being stored.
        self.drains = False
        self._checks: list[tuple[str, str, tuple[Argument, ...]]] = []
        self._writes: list[tuple[str, str, tuple[Argument, ...]]] = []
        self._values: dict[str, bytes | None] = {}
        self._callbacks: list[Callable[[], None]] = []

    async def read(self, key: str) -> bytes | None:
        """Reads a value. If it changes before the commit, the work starts again."""
        value = cast(bytes | None, await self.redis.get(key))
        digest = hashlib.sha1(value or b"", usedforsecurity=False).hexdigest()
        self._checks.append(("UNCHANGED", key, (digest,)))
        self._values[key] = value
        return value

    def as_read(self, key: str) -> bytes | None:
        """What a key that has been read holds, up to the commit."""
        return self._values[key]

    def write(self, command: str, key: str, *arguments: Argument) -> None:
        self._writes.append((command, key, arguments))

    def send(self, stream: Stream[M], message: M) -> None:
        self.send_body(stream, pack(message), ride_tag(stream.ride_id(message)))

    def send_body(self, stream: Stream[Any], body: bytes, ride: str) -> None:
        self.write("XADD", stream.key, "*", "body", body, "ride", ride, "span", current_span_id())
        if ride:
            self.write("INDEX", QUEUED_PREFIX + ride)

    def publish(self, feed: Stream[M], message: M, keep_seconds: float) -> None:
        self._log(feed.key, ride_tag(feed.ride_id(message)), keep_seconds, "body", pack(message))

    def bury(
        self, stream: Stream[Any], body: bytes, ride: str, error: str, keep_seconds: float
    ) -> None:
        fields = ("stream", stream.name, "body", body, "ride", ride, "error", error)
        self._log(DEAD_LETTERS_KEY, ride, keep_seconds, *fields)

    def _log(self, key: str, ride: str, keep_seconds: float, *fields: Argument) -> None:
        """Adds to a stream that no group consumes, and drops its entries that are too old."""
        seconds = math.ceil(keep_seconds)
        self.write("XADD", key, "MINID", max(0, int((time.time() - seconds) * 1000)), "*", *fields)
        self.write("EXPIRE", key, seconds)
        if ride:
            self.write("INDEX", LOGGED_PREFIX + ride)
            # An entry that nothing trims goes with its stream, so it can last twice as long.
            for condition in ("NX", "GT"):
                self.write("EXPIRE", LOGGED_PREFIX + ride, 2 * seconds, condition)

    def set_timer(self, stream: Stream[M], message: M, due_time: float, *conditions: str) -> None:
        """Sends the message at that time. Setting it again moves it, on ZADD's conditions."""
        member = timer_member(stream.key, pack(message))
        self.write("ZADD", TIMERS_KEY, *conditions, due_time, member)

    def resend(
        self, stream: Stream[Any], body: bytes, ride: str, due_time: float, failures: int
    ) -> None:
        """Queues an entry's body again, apart from any timer that holds the same message."""
        member = timer_member(stream.key, body, failures, f"{ride}:{uuid.uuid4().hex}")
        self.write("ZADD", TIMERS_KEY, due_time, member)
        if ride:
            self.write("SADD", QUEUED_PREFIX + ride, f"{TIMERS_KEY} ".encode() + member)

    def cancel_timer(self, stream: Stream[M], message: M) -> None:
        self.write("ZREM", TIMERS_KEY, timer_member(stream.key, pack(message)))

    def acknowledge(self, stream: Stream[Any], entry_id: bytes, ride: str = "") -> None:
        """Ends an entry. If it has already been ended, nothing at all is written."""
        self.drains = True
        self._writes[:0] = [
            ("XACK", stream.key, (GROUP, entry_id)),
            ("XDEL", stream.key, (entry_id,)),
        ]
        if ride:
            self.write("SREM", QUEUED_PREFIX + ride, f"{stream.key} ".encode() + entry_id)

    def exhume(self, letter_id: str) -> None:
        """Ends a dead letter. If it has already been ended, nothing at all is written."""
        self.drains = True
        self._writes.insert(0, ("XDEL", DEAD_LETTERS_KEY, (letter_id,)))

    def purge(self, index_key: str) -> None:
        """Deletes each message that one of a ride's indexes names, even one that is in hand."""
        self.drains = True
        self.write("PURGE", index_key)

    def after_commit(self, callback: Callable[[], None]) -> None:
        """For logging what did happen, rather than each attempt."""
        self._callbacks.append(callback)

    async def commit(self, replicas: int = 0) -> bool:
        """False, with nothing written, if something that was read has changed since."""
        # What was only read may not have reached the replicas either.
        if not self._writes and not replicas:
            return True
        steps = self._checks + self._writes
        keys = [key for _, key, _ in steps]
        flat = [part for name, _, arguments in steps for part in (name, len(arguments), *arguments)]
        script = _COMMIT_TO_DRAIN if self.drains else _COMMIT
        outcome = await run_script(self.redis, script, keys, flat, replicas)
        if outcome == b"written":
            for callback in self._callbacks:
                callback()
        return bool(outcome != b"changed")


async def transact(
    redis: Redis, work: Callable[[Transaction], Awaitable[T]], replicas: int = 0
) -> T:
    """Runs `work` and commits its writes. Runs it again if what it read has changed meanwhile."""
    while True:
        transaction = Transaction(redis)
        outcome = await work(transaction)
        if await transaction.commit(replicas):
            return outcome
