from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leftbehind.runtime.leases import Leases
from leftbehind.runtime.streams import GROUP

# Entry ids are times, and these are long past.
OLD = [f"{number}-0" for number in range(1, 41)]


async def queue(redis, key, old=0, live=0):
    await redis.xgroup_create(key, GROUP, "0", mkstream=True)
    for entry_id in OLD[:old]:
        await redis.xadd(key, {"body": "old"}, entry_id)
    for _ in range(live):
        await redis.xadd(key, {"body": "live"})


def leases(redis, *later):
    return Leases(redis, "in", lease_seconds=600, live_seconds=600, later_keys=later)


async def test_live_entries_overtake_the_backlog_which_then_goes_oldest_first(context):
    await queue(context.redis, "in", old=4, live=2)
    consumer = leases(context.redis)

    first = await consumer.take_new(3)
    await context.redis.xadd("in", {"body": "newest"})
    second = await consumer.take_new(2)

    assert [entry.body for entry in first + second] == [b"live", b"live", b"old", b"newest", b"old"]
    assert (first[-1].id, second[-1].id) == (b"1-0", b"2-0")


async def test_the_backlog_waits_while_a_later_stream_is_crowded(context):
    await queue(context.redis, "in", old=2, live=1)
    await queue(context.redis, "later", live=8)
    consumer = leases(context.redis, "absent", "later")

    assert [entry.body for entry in await consumer.take_new(3)] == [b"live"]
    assert await consumer.take_new(3) == []
    await context.redis.xreadgroup(GROUP, "any", {"later": ">"})
    assert [entry.body for entry in await consumer.take_new(3)] == [b"old", b"old"]


async def test_a_backlog_outlasts_the_consumer_and_the_redis_that_made_it(context, redis_server):
    await queue(context.redis, "in", old=3)
    (taken,) = await leases(context.redis).take_new(1)
    redis_server.kill()
    redis_server.start()
    await context.redis.connection_pool.disconnect()

    assert [entry.id for entry in await leases(context.redis).take_new(3)] == [b"2-0", b"3-0"]
    abandoned = await Leases(
        context.redis, "in", lease_seconds=0, live_seconds=600
    ).take_abandoned()
    assert (abandoned.id, abandoned.crashes) == (taken.id, 1)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 40), st.integers(0, 5), st.lists(st.integers(1, 9), min_size=1))
async def test_each_entry_is_leased_exactly_once(context, old, live, sizes):
    await context.redis.flushall()
    await queue(context.redis, "in", old, live)
    taken = []

    while len(taken) < old + live:
        most = sizes[len(taken) % len(sizes)]
        entries = await leases(context.redis).take_new(most)
        assert 0 < len(entries) <= most
        taken += [entry.id for entry in entries]

    assert sorted(taken) == sorted(entry_id for entry_id, _ in await context.redis.xrange("in"))
    assert (await context.redis.xpending("in", GROUP))["pending"] == old + live
