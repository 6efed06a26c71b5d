"""Each process says in Redis that it is there, so that any one of them can list them all."""

import math
import socket
import time
import uuid
from collections.abc import Iterable
from importlib.metadata import version
from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.status_pb2 import Process

# Each member is a random id and a Process. Its score is when it was last said. It lasts for
# seconds and every release must read it, so it has no format version.
_KEY = f"{KEY_PREFIX}processes"
_ID_BYTES = 16
_REPEAT_SECONDS = 5
_GONE_SECONDS = 15


class Presence:
    def __init__(self, redis: Redis, service: str) -> None:
        self._redis = redis
        self._id = uuid.uuid4().bytes
        self._process = Process(
            service=service, host=socket.gethostname(), release=version("leftbehind")
        )
        self._said, self._said_time = b"", -math.inf

    async def say(self, ready: bool, model: str, problems: Iterable[str]) -> None:
        self._process.ready, self._process.model = ready, model
        self._process.problems[:] = filter(None, problems)
        member, now = self._id + self._process.SerializeToString(), time.time()
        if member != self._said or abs(now - self._said_time) > _REPEAT_SECONDS:
            transaction = Transaction(self._redis)
            transaction.drains = True
            transaction.write("ZREM", _KEY, self._said)
            transaction.write("ZREMRANGEBYSCORE", _KEY, "-inf", now - _GONE_SECONDS)
            transaction.write("ZADD", _KEY, now, member)
            await transaction.commit()
            self._said, self._said_time = member, now

    async def leave(self) -> None:
        await self._redis.zrem(_KEY, self._said)


async def present_processes(redis: Redis) -> list[Process]:
    members = await redis.zrangebyscore(_KEY, time.time() - _GONE_SECONDS, "+inf")
    return [Process.FromString(member[_ID_BYTES:]) for member in cast(list[bytes], members)]
