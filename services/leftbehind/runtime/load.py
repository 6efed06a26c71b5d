"""How full the installation is, and whether its door has been open."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from leftbehind.runtime.context import Context
from leftbehind.runtime.streams import KEY_PREFIX, STAGES, Stream, entry_time
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.status_pb2 import Fullness, Queue

# New rides are refused from this fullness, which keeps the rest for the rides under way.
NEW_RIDES_FULLNESS = 0.8
# The rest of Redis's memory is for seeing through what was accepted.
_MEMORY_SHARE = 0.9
# Holds the time since which uploads have been taken, and lapses when they are not.
_DOOR_KEY = f"{KEY_PREFIX}door-open"
DOOR_LAPSE_SECONDS = 5


async def read_queues(redis: Redis, streams: Iterable[Stream[Any]]) -> list[Queue]:
    streams = list(streams)
    async with redis.pipeline(transaction=False) as pipeline:
        for stream in streams:
            pipeline.xlen(stream.key)
            pipeline.xrange(stream.key, count=1)
        replies = await pipeline.execute()
    return [
        Queue(
            stream=stream.name,
            messages=length,
            oldest_seconds=max(0, time.time() - entry_time(oldest[0][0])) if oldest else 0,
        )
        for stream, length, oldest in zip(streams, replies[::2], replies[1::2], strict=True)
    ]


async def read_fullness(context: Context) -> Fullness:
    backlog = sum(queue.messages for queue in await read_queues(context.redis, STAGES))
    return Fullness(
        backlog=backlog / context.settings.max_backlog,
        memory=await _memory_fullness(context.redis),
        photos=await context.blobs.fullness(),
    )


def fullest(fullness: Fullness) -> tuple[float, str]:
    """The highest of the three, and what it would mean."""
    return max(
        (fullness.backlog, "too many photos are waiting for analysis"),
        (fullness.memory, "Redis is short of memory"),
        (fullness.photos, "the photo store is short of room"),
    )


async def _memory_fullness(redis: Redis) -> float:
    # This user may not ask. Redis itself then refuses uploads when it is full.
    with suppress(ResponseError):
        info = await redis.info("memory")
        # With no limit, half the machine: a rewrite of the file can take as much again.
        if limit := info.get("maxmemory") or info.get("total_system_memory", 0) / 2:
            used = info["used_memory"] - info.get("mem_not_counted_for_evict", 0)
            return float(used / (_MEMORY_SHARE * limit))
    return 0


async def note_door(redis: Redis, is_open: bool) -> None:
    transaction = Transaction(redis)
    transaction.drains = True
    if is_open:
        transaction.write("SET", _DOOR_KEY, time.time(), "NX")
        transaction.write("EXPIRE", _DOOR_KEY, DOOR_LAPSE_SECONDS)
    else:
        transaction.write("DEL", _DOOR_KEY)
    await transaction.commit()


async def door_open_time(redis: Redis) -> float:
    """Since when uploads have been taken without a break, or now if they are not being taken."""
    return float(await redis.get(_DOOR_KEY) or time.time())
