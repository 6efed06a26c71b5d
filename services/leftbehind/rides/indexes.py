"""The sorted sets by which rides are found. They follow from the records, at each write.

Each combination of filters has a set of its own, so a page of any search is one range of one set,
however many cases there are.
"""

import re
from dataclasses import dataclass
from itertools import product
from typing import cast

from redis.asyncio import Redis

from leftbehind.rides.case import ride_time, state_name
from leftbehind.rides.examples import has_examples
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.record_pb2 import RideRecord

EXAMPLES = f"{KEY_PREFIX}examples"
# A member is the ride's time in microseconds, a space and its id, and sorts as text.
CURSOR = r"[0-9]{16} \S{1,128}"


@dataclass(frozen=True)
class Span:
    """The rides that ended in this time, and come after the cursor, with the newest first."""

    start_time: float = 0
    end_time: float = 9e9
    cursor: str = ""


def folded(vehicle_id: str) -> str:
    """So that "Cab 7", as it is said on the phone, finds cab-7, but 1-12 does not find 11-2."""
    parts = re.findall(r"[0-9]+|[^\W\d_]", vehicle_id.casefold())
    return re.sub(r"(?<![0-9])-|-(?![0-9])", "", "-".join(parts)) or vehicle_id


def cases_index(state: str = "", vehicle_id: str = "", label: str = "") -> str:
    return f"{KEY_PREFIX}cases:{state}:{folded(vehicle_id)}:{label}"


def rides_index(vehicle_id: str) -> str:
    return f"{KEY_PREFIX}rides:{folded(vehicle_id)}"


def link_index(token: str) -> str:
    return f"{KEY_PREFIX}link:{token}"


def cursor_of(record: RideRecord) -> str:
    return f"{_stamp(ride_time(record))} {record.ride_id}"


def ride_id_in(cursor: str) -> str:
    return cursor.partition(" ")[2]


async def read_index(redis: Redis, index: str, span: Span, most: int) -> list[str]:
    """Each ride's cursor."""
    newest = min(filter(None, (_stamp(span.end_time), span.cursor)))
    members = await redis.zrevrangebylex(
        index, f"({newest}", f"[{_stamp(span.start_time)}", 0, most
    )
    return [member.decode() for member in cast(list[bytes], members)]


async def count_in(redis: Redis, indexes: list[str], span: Span) -> list[int]:
    async with redis.pipeline(transaction=False) as pipeline:
        for index in indexes:
            pipeline.zlexcount(index, f"[{_stamp(span.start_time)}", f"({_stamp(span.end_time)}")
        return cast(list[int], await pipeline.execute())


def follow_indexes(transaction: Transaction, old: RideRecord, new: RideRecord) -> None:
    were, are = _entries(old), _entries(new)
    for index, member in were - are:
        transaction.write("ZREM", index, member)
    for index, member in are - were:
        transaction.write("ZADD", index, 0, member)


def _entries(record: RideRecord) -> set[tuple[str, str]]:
    vehicle_id = record.opening.vehicle_id
    indexes = [
        cases_index(*filters)
        for item in record.case.items
        for filters in product(("", state_name(item.state)), ("", vehicle_id), ("", item.label))
    ]
    if vehicle_id:
        indexes.append(rides_index(vehicle_id))
    if record.case.link.token:
        indexes.append(link_index(record.case.link.token))
    if has_examples(record):
        indexes.append(EXAMPLES)
    cursor = cursor_of(record)
    return {(index, cursor) for index in indexes}


def _stamp(moment: float) -> str:
    return f"{int(min(max(moment, 0), 9e9) * 1e6):016}"
