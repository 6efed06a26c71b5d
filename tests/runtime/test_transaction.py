import asyncio
import time

import pytest
from redis.exceptions import OutOfMemoryError

from leftbehind.runtime.leases import Leases
from leftbehind.runtime.streams import Stream
from leftbehind.runtime.timers import TIMERS_KEY, fire_due_timers
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.queue_pb2 import RideReview
from tests.support.redis_server import queued, send
from tests.support.waiting import eventually

IN, OUT = Stream("in", RideReview), Stream("out", RideReview)
MESSAGE = RideReview(ride_id="with spaces, \0 and\nlines")


async def test_concurrent_changes_are_all_kept(context):
    async def increment(transaction):
        transaction.write("SET", "count", int(await transaction.read("count") or 0) + 1)

    await asyncio.gather(*(transact(context.redis, increment) for _ in range(20)))

    assert await context.redis.get("count") == b"20"


async def test_of_two_holders_of_an_entry_only_one_passes_it_on(context):
    await send(context.redis, IN, MESSAGE)
    (entry,) = await eventually(lambda: Leases(context.redis, IN.key, 1, 600).take_new(1))
    committed = []

    for _ in range(2):
        transaction = Transaction(context.redis)
        transaction.send(OUT, MESSAGE)
        transaction.acknowledge(IN, entry.id)
        transaction.after_commit(lambda: committed.append(True))
        await transaction.commit()

    assert await queued(context.redis, OUT) == [MESSAGE]
    assert committed == [True]


async def test_a_full_redis_takes_no_new_work_but_lets_the_old_finish(context):
    await send(context.redis, IN, MESSAGE)
    (entry,) = await eventually(lambda: Leases(context.redis, IN.key, 1, 600).take_new(1))
    await context.redis.config_set("maxmemory", 1)

    with pytest.raises(OutOfMemoryError):
        await send(context.redis, IN, MESSAGE)
    transaction = Transaction(context.redis)
    transaction.acknowledge(IN, entry.id)
    transaction.send(OUT, MESSAGE)
    await transaction.commit()

    assert await queued(context.redis, IN) == []
    assert await queued(context.redis, OUT) == [MESSAGE]


async def test_timers_fire_once_when_due_and_can_be_moved_or_cancelled(context):
    past, future = time.time() - 1, time.time() + 3600
    moved, cancelled = RideReview(ride_id="moved"), RideReview(ride_id="cancelled")
    many = [RideReview(ride_id=str(number)) for number in range(1200)]
    transaction = Transaction(context.redis)
    for message in (MESSAGE, moved, cancelled, *many):
        transaction.set_timer(OUT, message, past)
    transaction.set_timer(OUT, moved, future)
    transaction.cancel_timer(OUT, cancelled)
    await transaction.commit()

    await asyncio.gather(fire_due_timers(context.redis), fire_due_timers(context.redis))

    fired = sorted(message.ride_id for message in await queued(context.redis, OUT))
    assert fired == sorted(message.ride_id for message in (MESSAGE, *many))
    assert await context.redis.zcard(TIMERS_KEY) == 1
