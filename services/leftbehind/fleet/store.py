"""Vehicles in Redis: one key each, and the indexes that follow from it."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from copy import deepcopy
from typing import cast

from redis.asyncio import Redis

from leftbehind.fleet.health import fault_report
from leftbehind.rides.indexes import folded
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import NotFoundError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.rewrites import request_rewrite
from leftbehind.runtime.streams import DELETIONS, KEY_PREFIX, suffixes
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.queue_pb2 import BlobDeletion
from leftbehind.v1.vehicle_pb2 import Camera
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

_VEHICLE_PREFIX = f"{KEY_PREFIX}vehicle:"
# Followed by a ride's tag: the vehicle that owns a photo of it, for erasure to find.
_HOLDER_PREFIX = f"{KEY_PREFIX}view-holder:"
# The vehicles that have a trigger, and a hash of the cameras that have a fault.
_WATCHED_KEY = f"{KEY_PREFIX}watched"
_FAULTS_KEY = f"{KEY_PREFIX}camera-faults"
# Every vehicle, in the order of their folded ids.
_LIST_KEY = f"{KEY_PREFIX}vehicles"
_OLD_PASSWORD_SECONDS = 60


async def find_vehicle(redis: Redis, vehicle_id: str) -> VehicleRecord:
    """For reading only. Of a vehicle that is not known, the record is blank."""
    packed = await redis.get(_vehicle_key(vehicle_id)) if vehicle_id else None
    return _record(vehicle_id, cast(bytes | None, packed))


async def get_vehicle(redis: Redis, vehicle_id: str) -> VehicleRecord:
    vehicle = await find_vehicle(redis, check_id(vehicle_id, "vehicle id"))
    if _is_blank(vehicle):
        raise NotFoundError(f"there is no vehicle {vehicle_id}")
    return vehicle


@asynccontextmanager
async def changing_vehicle(
    transaction: Transaction, vehicle_id: str
) -> AsyncIterator[VehicleRecord]:
    """Stores what is done to the record, and deletes the photos that it no longer names."""
    key = _vehicle_key(vehicle_id)
    old = _record(vehicle_id, await transaction.read(key))
    new = deepcopy(old)
    yield new
    if new == old:
        return
    new.vehicle_id = vehicle_id
    listed = f"{folded(vehicle_id)} {vehicle_id}"
    if _is_blank(new):
        transaction.write("DEL", key)
        transaction.write("ZREM", _LIST_KEY, listed)
    else:
        transaction.write("SET", key, pack(new))
        transaction.write("ZADD", _LIST_KEY, 0, listed)
    _follow_photos(transaction, old, new)
    _follow_faults(transaction, old, new)
    if bool(watched_cameras(old)) != (is_watched := bool(watched_cameras(new))):
        transaction.write("SADD" if is_watched else "SREM", _WATCHED_KEY, vehicle_id)
    if _urls(old) - _urls(new):
        request_rewrite(transaction, time.time() + _OLD_PASSWORD_SECONDS)


async def change_vehicle(
    context: Context, vehicle_id: str, change: Callable[[VehicleRecord], object]
) -> VehicleRecord:
    async def work(transaction: Transaction) -> VehicleRecord:
        async with changing_vehicle(transaction, vehicle_id) as vehicle:
            change(vehicle)
        return vehicle

    return await transact(context.redis, work, context.settings.confirming_replicas)


async def list_vehicles(redis: Redis, prefix: str, skip: int, most: int) -> list[str]:
    start = folded(prefix).encode()
    members = await redis.zrangebylex(_LIST_KEY, b"[" + start, b"(" + start + b"\xff", skip, most)
    return [member.decode().partition(" ")[2] for member in cast(list[bytes], members)]


def watched_cameras(vehicle: VehicleRecord) -> list[str]:
    return sorted(name for name, camera in vehicle.cameras.items() if camera.trigger)


async def watched_vehicle_ids(redis: Redis) -> set[str]:
    return {each.decode() for each in cast(set[bytes], await redis.smembers(_WATCHED_KEY))}


def vehicle_ids(redis: Redis) -> AsyncIterator[str]:
    return suffixes(redis, _VEHICLE_PREFIX)


async def holder_of_photos(transaction: Transaction, ride_tag: str) -> str:
    return (await transaction.read(_HOLDER_PREFIX + ride_tag) or b"").decode()


def rides_held(vehicle: VehicleRecord) -> set[str]:
    """The tags of the rides of which it owns a photo or a close-up."""
    cameras = vehicle.cameras.values()
    return {
        *(camera.empty_view.ride_tag for camera in cameras if camera.empty_view.is_owned),
        *(each.ride_tag for camera in cameras for each in camera.dismissed),
        *(thing.ride_tag for thing in vehicle.things if thing.ride_tag),
    }


async def faulty_cameras(redis: Redis) -> list[Camera]:
    packed = {field: value async for field, value in redis.hscan_iter(_FAULTS_KEY, count=1000)}
    return [unpack(Camera, packed[field]) for field in sorted(packed)]


async def count_faulty_cameras(redis: Redis) -> int:
    return await redis.hlen(_FAULTS_KEY)


def _follow_photos(transaction: Transaction, old: VehicleRecord, new: VehicleRecord) -> None:
    were, are = (
        {c.empty_view.blob_key for c in vehicle.cameras.values() if c.empty_view.is_owned}
        for vehicle in (old, new)
    )
    for blob_key in were - are:
        transaction.send(DELETIONS, BlobDeletion(blob_key=blob_key))
    were, are = rides_held(old), rides_held(new)
    for tag in were - are:
        transaction.write("DEL", _HOLDER_PREFIX + tag)
    for tag in are - were:
        transaction.write("SET", _HOLDER_PREFIX + tag, new.vehicle_id)


def _follow_faults(transaction: Transaction, old: VehicleRecord, new: VehicleRecord) -> None:
    for name in {*old.cameras, *new.cameras}:
        field, report = f"{new.vehicle_id} {name}", fault_report(new, name)
        if report == fault_report(old, name):
            continue
        if report is None:
            transaction.write("HDEL", _FAULTS_KEY, field)
        else:
            transaction.write("HSET", _FAULTS_KEY, field, pack(report))


def _urls(vehicle: VehicleRecord) -> set[str]:
    return {camera.url for camera in vehicle.cameras.values() if camera.url}


def _record(vehicle_id: str, packed: bytes | None) -> VehicleRecord:
    return VehicleRecord(vehicle_id=vehicle_id) if packed is None else unpack(VehicleRecord, packed)


def _is_blank(vehicle: VehicleRecord) -> bool:
    return vehicle == VehicleRecord(vehicle_id=vehicle.vehicle_id)


def _vehicle_key(vehicle_id: str) -> str:
    return _VEHICLE_PREFIX + check_id(vehicle_id, "vehicle id")
