import asyncio

import pytest

from leftbehind.runtime.consumer import MAX_CRASHES, Retries, Subscription
from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.leases import Leases
from leftbehind.runtime.packing import FORMAT_VERSION, pack
from leftbehind.runtime.streams import DEAD_LETTERS_KEY, GROUP, Stream
from leftbehind.runtime.timers import TIMERS_KEY
from leftbehind.v1.queue_pb2 import RideReview
from tests.support.redis_server import queued, send
from tests.support.services import consuming, with_settings
from tests.support.waiting import eventually

IN, OUT, GIVEN_UP = (Stream(name, RideReview) for name in ("in", "out", "given-up"))
MESSAGE = RideReview(ride_id="one")
QUICK = Retries(attempts=3, first_delay_seconds=0.01)


async def pass_on(message, transaction):
    transaction.send(OUT, message)


async def give_up(message, transaction):
    transaction.send(GIVEN_UP, message)


def subscription(handle=pass_on, **options):
    return Subscription(
        IN, handle, **{"concurrency": 4, "give_up": give_up, "retries": QUICK} | options
    )


async def take_and_vanish(redis, deliveries=1):
    """Leaves in Redis what a consumer that is killed mid-message leaves."""
    leases = Leases(redis, IN.key, 1, 600)
    (entry,) = await eventually(lambda: leases.take_new(1))
    await redis.xclaim(IN.key, GROUP, "dead", 0, [entry.id], retrycount=deliveries)


async def dead_letters(redis):
    return [fields for _, fields in await redis.xrange(DEAD_LETTERS_KEY)]


async def test_competing_consumers_pass_each_message_on_once_and_leave_nothing(context):
    names = [f"ride-{number}" for number in range(60)]
    for name in names:
        await send(context.redis, IN, RideReview(ride_id=name))

    async def is_drained():
        return not await context.redis.xlen(IN.key)

    async with consuming(context, subscription()), consuming(context, subscription()):
        await eventually(is_drained)

    assert sorted(m.ride_id for m in await queued(context.redis, OUT)) == sorted(names)
    assert (await context.redis.xpending(IN.key, GROUP))["pending"] == 0


@pytest.mark.parametrize("failures", [1, QUICK.attempts - 1])
async def test_a_failed_attempt_writes_nothing_and_is_repeated(context, failures):
    attempts = []

    async def flaky(message, transaction):
        transaction.send(OUT, message)
        attempts.append(message)
        if len(attempts) <= failures:
            raise ValueError

    await send(context.redis, IN, MESSAGE)
    async with consuming(context, subscription(flaky)):
        await eventually(lambda: queued(context.redis, OUT))

    assert await queued(context.redis, OUT) == [MESSAGE]
    assert len(attempts) == failures + 1


async def test_a_message_that_keeps_failing_becomes_a_dead_letter_and_holds_up_no_other(context):
    attempts = []

    async def picky(message, transaction):
        if message == MESSAGE:
            attempts.append(message)
            raise ValueError("not this one")
        await pass_on(message, transaction)

    await send(context.redis, IN, MESSAGE)
    await send(context.redis, IN, RideReview(ride_id="good"))
    async with consuming(context, subscription(picky, concurrency=1)):
        assert await eventually(lambda: queued(context.redis, GIVEN_UP)) == [MESSAGE]

    assert len(attempts) == QUICK.attempts
    assert await queued(context.redis, OUT) == [RideReview(ride_id="good")]
    assert await dead_letters(context.redis) == [
        {
            b"stream": b"in",
            b"body": pack(MESSAGE),
            b"ride": b"",
            b"error": b"ValueError: not this one",
        }
    ]


async def test_a_handler_that_hangs_counts_as_failing(context):
    async def hang(*_):
        await asyncio.Event().wait()

    await send(context.redis, IN, MESSAGE)
    async with consuming(context, subscription(hang, timeout_seconds=0.05, give_up=hang)):
        (letter,) = await eventually(lambda: dead_letters(context.redis))

    assert letter[b"error"] == b"TimeoutError"


async def test_an_outage_uses_up_no_attempts(context):
    outages = [OutageError()] * 3

    async def during_outage(message, transaction):
        if outages:
            raise outages.pop()
        await pass_on(message, transaction)

    await send(context.redis, IN, MESSAGE)
    async with consuming(context, subscription(during_outage, retries=Retries(attempts=1))):
        assert await eventually(lambda: queued(context.redis, OUT)) == [MESSAGE]
    assert not await dead_letters(context.redis)


async def test_a_message_in_hand_survives_the_death_of_redis(context, redis_server):
    attempts = []

    async def kill_redis_once(message, transaction):
        attempts.append(message)
        if len(attempts) == 1:
            redis_server.kill()
        await pass_on(message, transaction)

    await send(context.redis, IN, MESSAGE)
    async with consuming(context, subscription(kill_redis_once, retries=Retries(attempts=1))):
        await eventually(lambda: len(attempts) > 1)
        redis_server.start()
        await eventually(lambda: queued(context.redis, OUT))

    assert await queued(context.redis, OUT) == [MESSAGE]


@pytest.mark.parametrize(("crashes", "ends_in"), [(1, OUT), (2, OUT), (MAX_CRASHES, GIVEN_UP)])
async def test_a_dead_consumers_message_is_reclaimed_unless_it_is_the_killer(
    context, crashes, ends_in
):
    await send(context.redis, IN, MESSAGE)
    await take_and_vanish(context.redis, crashes)

    async with consuming(context, subscription()):
        assert await eventually(lambda: queued(context.redis, ends_in)) == [MESSAGE]
    assert await queued(context.redis, IN) == []


async def test_slow_work_keeps_its_lease(context):
    renewed = asyncio.Event()

    async def slow(message, transaction):
        await renewed.wait()
        await pass_on(message, transaction)

    async def lease():
        return await context.redis.xpending_range(IN.key, GROUP, "-", "+", 1)

    await send(context.redis, IN, MESSAGE)
    await context.redis.xgroup_create(IN.key, GROUP, "0")
    async with consuming(with_settings(context, reclaim_seconds=4), subscription(slow)):
        (taken,) = await eventually(lease)
        idle_times = [taken["time_since_delivered"]]

        async def idle_time_fell():
            idle_times.append((await lease())[0]["time_since_delivered"])
            return idle_times[-1] < idle_times[-2]

        await eventually(idle_time_fell)
        assert (await lease())[0]["times_delivered"] == 1
        renewed.set()


async def test_stopping_finishes_what_is_in_hand(context):
    started = asyncio.Event()

    async def slow(message, transaction):
        started.set()
        await asyncio.sleep(0.2)
        await pass_on(message, transaction)

    await send(context.redis, IN, MESSAGE)
    async with consuming(with_settings(context, drain_seconds=600), subscription(slow)):
        await started.wait()

    assert await queued(context.redis, OUT) == [MESSAGE]


async def test_what_cannot_be_finished_is_given_back_unblamed(context):
    started = asyncio.Event()

    async def hang(*_):
        started.set()
        await asyncio.Event().wait()

    await send(context.redis, IN, MESSAGE)
    hasty = with_settings(context, drain_seconds=0.01, reclaim_seconds=600)
    async with consuming(hasty, subscription(hang)):
        await started.wait()

    entry = await Leases(context.redis, IN.key, 600, 600).take_abandoned()
    assert (entry.body, entry.crashes, entry.failures) == (pack(MESSAGE), 0, 0)


@pytest.mark.parametrize("fields", [{"body": b"\x01\xff\xff"}, {"body": b""}, {"other": b"x"}])
async def test_an_unreadable_entry_goes_straight_to_the_dead_letters(context, fields):
    await context.redis.xadd(IN.key, fields)
    async with consuming(context, subscription()):
        (letter,) = await eventually(lambda: dead_letters(context.redis))

    assert letter[b"error"].startswith(b"DecodeError")


async def test_a_newer_format_is_kept_for_a_newer_process(context):
    body = bytes([FORMAT_VERSION + 1]) + b"unknown"
    await context.redis.xadd(IN.key, {"body": body})
    async with consuming(with_settings(context, reclaim_seconds=600), subscription()):
        (timer,) = await eventually(lambda: context.redis.zrange(TIMERS_KEY, 0, -1))

    assert timer.endswith(body)
    assert not await dead_letters(context.redis)
