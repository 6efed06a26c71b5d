"""Rides in Redis: one key each, changed only inside a transaction."""

from typing import cast

from redis.asyncio import Redis

from leftbehind.rides.ids import check_id
from leftbehind.runtime.errors import NotFoundError
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.record_pb2 import RideRecord


async def get_ride(redis: Redis, ride_id: str) -> RideRecord:
    """For reading only."""
    packed = cast(bytes | None, await redis.get(_key(ride_id)))
    if packed is None:
        raise NotFoundError(f"there is no ride {ride_id}")
    return unpack(RideRecord, packed)


async def load_ride(transaction: Transaction, ride_id: str) -> RideRecord | None:
    packed = await transaction.read(_key(ride_id))
    return None if packed is None else unpack(RideRecord, packed)


def save_ride(transaction: Transaction, record: RideRecord) -> None:
    transaction.write("SET", _key(record.ride_id), pack(record))


def delete_ride(transaction: Transaction, ride_id: str) -> None:
    transaction.write("DEL", _key(ride_id))


def _key(ride_id: str) -> str:
    return f"{KEY_PREFIX}ride:{check_id(ride_id, 'ride id')}"
