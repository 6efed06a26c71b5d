"""Rides in Redis: one key each, changed only inside a transaction."""

from collections.abc import AsyncIterator
from dataclasses import replace
from typing import cast

from redis.asyncio import Redis

from leftbehind.rides.counts import follow_counts
from leftbehind.rides.indexes import Span, follow_indexes, read_index, ride_id_in
from leftbehind.runtime.errors import ErasedError, NotFoundError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.streams import KEY_PREFIX, RIDE_PREFIX, ride_tag, suffixes
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.record_pb2 import RideRecord

# Followed by an erased ride's tag, and kept for good.
_ERASED_PREFIX = f"{KEY_PREFIX}erased:"


async def get_ride(redis: Redis, ride_id: str) -> RideRecord:
    """For reading only."""
    packed = cast(bytes | None, await redis.get(ride_key(ride_id)))
    if packed is None:
        raise NotFoundError(f"there is no ride {ride_id}")
    return unpack(RideRecord, packed)


async def load_ride(transaction: Transaction, ride_id: str) -> RideRecord | None:
    packed = await transaction.read(ride_key(ride_id))
    return None if packed is None else unpack(RideRecord, packed)


def save_ride(transaction: Transaction, record: RideRecord) -> None:
    """For a ride that the transaction has looked for, and only once."""
    old = _as_loaded(transaction, record.ride_id)
    transaction.write("SET", ride_key(record.ride_id), pack(record))
    follow_indexes(transaction, old, record)
    follow_counts(transaction, old, record)


def delete_ride(transaction: Transaction, ride_id: str) -> None:
    """It stays in the hourly counts."""
    transaction.write("DEL", ride_key(ride_id))
    follow_indexes(transaction, _as_loaded(transaction, ride_id), RideRecord())


async def rides_in(redis: Redis, index: str, span: Span, most: int) -> tuple[list[RideRecord], str]:
    """A page, for reading only, and the cursor of the next if there is one."""
    cursors = await read_index(redis, index, span, most + 1)
    keys = [ride_key(ride_id_in(cursor)) for cursor in cursors[:most]]
    found = cast(list[bytes | None], await redis.mget(keys)) if keys else []
    records = [unpack(RideRecord, packed) for packed in found if packed is not None]
    return records, cursors[most - 1] if len(cursors) > most else ""


async def every_ride_in(
    redis: Redis, index: str, span: Span, at_once: int
) -> AsyncIterator[RideRecord]:
    while True:
        records, cursor = await rides_in(redis, index, span, at_once)
        for record in records:
            yield record
        if not cursor:
            return
        span = replace(span, cursor=cursor)


async def check_not_erased(transaction: Transaction, ride_id: str) -> None:
    if await is_erased(transaction, ride_tag(ride_id)):
        raise ErasedError(f"ride {ride_id} was erased, and its id cannot be used again")


async def is_erased(transaction: Transaction, tag: str) -> bool:
    return bool(await transaction.read(_ERASED_PREFIX + tag))


def mark_erased(transaction: Transaction, tag: str) -> None:
    transaction.write("SET", _ERASED_PREFIX + tag, 1)


def ride_ids(redis: Redis) -> AsyncIterator[str]:
    """Each ride that is there throughout, at least once."""
    return suffixes(redis, RIDE_PREFIX)


def erased_tags(redis: Redis) -> AsyncIterator[str]:
    return suffixes(redis, _ERASED_PREFIX)


def _as_loaded(transaction: Transaction, ride_id: str) -> RideRecord:
    packed = transaction.as_read(ride_key(ride_id))
    return RideRecord() if packed is None else unpack(RideRecord, packed)


def ride_key(ride_id: str) -> str:
    return RIDE_PREFIX + check_id(ride_id, "ride id")
