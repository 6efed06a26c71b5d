"""Writes to Redis that happen together or not at all."""

import hashlib
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

from redis.asyncio import Redis

from leftbehind.runtime.packing import M, pack
from leftbehind.runtime.streams import GROUP, Stream
from leftbehind.runtime.timers import TIMERS_KEY, timer_member

T = TypeVar("T")
Argument = str | bytes | int | float

# A script, since MULTI cannot make its writes depend on an acknowledgement. Each step is one key in
# KEYS and, in ARGV, a command, a count and that many arguments. Checks come before writes. The
# first line makes a full or read-only Redis refuse the whole script rather than half of it.
_COMMIT = """#!lua
local at = 1
for _, key in ipairs(KEYS) do
  local command, first = ARGV[at], at + 2
  at = first + tonumber(ARGV[at + 1])
  if command == 'UNCHANGED' then
    if redis.sha1hex(redis.call('GET', key) or '') ~= ARGV[first] then return 'changed' end
  elseif redis.call(command, key, unpack(ARGV, first, at - 1)) == 0 and command == 'XACK' then
    return 'already acknowledged'
  end
end
return 'written'
"""


class Transaction:
    """Collects reads and writes. Nothing is written before the commit."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._checks: list[tuple[str, str, tuple[Argument, ...]]] = []
        self._writes: list[tuple[str, str, tuple[Argument, ...]]] = []
        self._callbacks: list[Callable[[], None]] = []

    async def read(self, key: str) -> bytes | None:
        """Reads a value. If it changes before the commit, the work starts again."""
        value = cast(bytes | None, await self._redis.get(key))
        digest = hashlib.sha1(value or b"", usedforsecurity=False).hexdigest()
        self._checks.append(("UNCHANGED", key, (digest,)))
        return value

    def write(self, command: str, key: str, *arguments: Argument) -> None:
        self._writes.append((command, key, arguments))

    def send(self, stream: Stream[M], message: M) -> None:
        self.write("XADD", stream.key, "*", "body", pack(message))

    def publish(self, feed: Stream[M], message: M, keep_seconds: int) -> None:
        self.append(feed.key, keep_seconds, "body", pack(message))

    def append(self, key: str, keep_seconds: int, *fields: Argument) -> None:
        """Adds to a stream that no group consumes, and drops its entries that are too old."""
        oldest_milliseconds = int((time.time() - keep_seconds) * 1000)
        self.write("XADD", key, "MINID", oldest_milliseconds, "*", *fields)
        self.write("EXPIRE", key, keep_seconds)

    def set_timer(self, stream: Stream[M], message: M, due_time: float) -> None:
        """Sends the message at that time. Setting the same one again moves it."""
        self.write("ZADD", TIMERS_KEY, due_time, timer_member(stream.key, pack(message)))

    def resend(self, stream: Stream[M], body: bytes, due_time: float, failures: int) -> None:
        """Queues an entry's body again, apart from any timer that holds the same message."""
        member = timer_member(stream.key, body, failures, tag=uuid.uuid4().hex)
        self.write("ZADD", TIMERS_KEY, due_time, member)

    def cancel_timer(self, stream: Stream[M], message: M) -> None:
        self.write("ZREM", TIMERS_KEY, timer_member(stream.key, pack(message)))

    def acknowledge(self, stream: Stream[M], entry_id: bytes) -> None:
        """Ends an entry. If another consumer has already done so, nothing at all is written."""
        self._writes[:0] = [
            ("XACK", stream.key, (GROUP, entry_id)),
            ("XDEL", stream.key, (entry_id,)),
        ]

    def after_commit(self, callback: Callable[[], None]) -> None:
        """For logging what did happen, rather than each attempt."""
        self._callbacks.append(callback)

    async def commit(self) -> bool:
        """False, with nothing written, if something that was read has changed since."""
        if not self._writes:
            return True
        steps = self._checks + self._writes
        keys = [key for _, key, _ in steps]
        flat = [part for name, _, arguments in steps for part in (name, len(arguments), *arguments)]
        outcome = await self._redis.register_script(_COMMIT)(keys, flat)
        if outcome == b"written":
            for callback in self._callbacks:
                callback()
        return bool(outcome != b"changed")


async def transact(redis: Redis, work: Callable[[Transaction], Awaitable[T]]) -> T:
    """Runs `work` and commits its writes. Runs it again if what it read has changed meanwhile."""
    while True:
        transaction = Transaction(redis)
        outcome = await work(transaction)
        if await transaction.commit():
            return outcome
