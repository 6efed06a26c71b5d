"""Rides in Redis: one key each, changed only inside a transaction."""

from collections.abc import AsyncIterator
from typing import cast

from redis.asyncio import Redis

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
    transaction.write("SET", ride_key(record.ride_id), pack(record))


def delete_ride(transaction: Transaction, ride_id: str) -> None:
    transaction.write("DEL", ride_key(ride_id))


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


def ride_key(ride_id: str) -> str:
    return RIDE_PREFIX + check_id(ride_id, "ride id")
