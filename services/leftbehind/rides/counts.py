"""The fleet's figures, as counts for each hour. They follow from the records, at each write."""

import math
from collections import Counter
from dataclasses import dataclass

from redis.asyncio import Redis

from leftbehind.results import verdict_name
from leftbehind.rides.case import ride_time
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.record_pb2 import RideRecord

MOST_DAYS = 30
# Times are counted in steps, each this much longer than the last.
_STEP, _SHORTEST_SECONDS = 1.1, 0.01
_HOUR = 3600
# One text is far quicker to parse than a hash's many.
_READ = "#!lua flags=no-writes\nreturn table.concat(redis.call('HGETALL', KEYS[1]), ' ')"


@dataclass(frozen=True)
class Figures:
    counts: Counter[str]

    def seconds(self, what: str, share: float) -> float | None:
        """The time within which that share came, to a twentieth. `what` is verdict or alert."""
        prefix = f"time:{what}:"
        steps = sorted(
            (int(name.removeprefix(prefix)), count)
            for name, count in self.counts.items()
            if name.startswith(prefix)
        )
        left = share * sum(count for _, count in steps)
        for step, count in steps:
            if (left := left - count) <= 0:
                return _SHORTEST_SECONDS * _STEP**step
        return None


async def read_figures(redis: Redis, hours: int, now: float) -> Figures:
    """Of the rides that ended in the present hour, or in that many before it."""
    async with redis.pipeline(transaction=False) as pipeline:
        for back in range(hours + 1):
            pipeline.eval(_READ, 1, _key(int(now // _HOUR) - back))
        replies = await pipeline.execute()
    counts: Counter[str] = Counter()
    for words in (reply.decode().split() for reply in replies):
        counts.update(dict(zip(words[::2], map(int, words[1::2]), strict=True)))
    return Figures(+counts)


def follow_counts(transaction: Transaction, old: RideRecord, new: RideRecord) -> None:
    changes = _counts(new)
    changes.subtract(_counts(old))
    for (hour, name), change in changes.items():
        if change:
            transaction.write("HINCRBY", _key(hour), name, change)
    for hour in {hour for (hour, _), change in changes.items() if change}:
        transaction.write("EXPIREAT", _key(hour), (hour + 24 * MOST_DAYS + 2) * _HOUR)


def _counts(record: RideRecord) -> Counter[tuple[int, str]]:
    if not record.HasField("result"):
        return Counter()
    case = record.case
    names = [f"verdict:{verdict_name(record.result.verdict)}"]
    if record.HasField("deciding_seconds"):
        names.append(f"time:verdict:{_step(record.deciding_seconds)}")
    states = {item.state for item in case.items if not item.is_reported}
    if states := states - {cases.ITEM_STATE_WITHDRAWN}:
        if cases.ITEM_STATE_OPEN not in states:
            names.append("alerts:reviewed")
        if states == {cases.ITEM_STATE_DISMISSED}:
            names.append("alerts:dismissed")
    for item in case.items:
        if item.state == cases.ITEM_STATE_RETURNED:
            names.append("items:returned")
        if item.is_reported and item.state != cases.ITEM_STATE_DISMISSED:
            names.append("items:missed")
    arrivals = [
        delivery.attempt_time
        for delivery in case.deliveries
        if delivery.progress == cases.PROGRESS_DELIVERED and delivery.queue_time >= case.photo_time
    ]
    if arrivals and case.photo_time:
        names.append(f"time:alert:{_step(min(arrivals) - case.photo_time)}")
    return Counter((int(ride_time(record) // _HOUR), name) for name in names)


def _step(seconds: float) -> int:
    return round(math.log(max(seconds / _SHORTEST_SECONDS, 1), _STEP))


def _key(hour: int) -> str:
    return f"{KEY_PREFIX}counts:{hour}"
