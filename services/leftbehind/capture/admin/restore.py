"""Adds what a backup holds. Each ride arrives whole or not at all, so it is safe to repeat."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from leftbehind.capture.admin.vehicles import add_vehicle
from leftbehind.fleet.erasure import erase_ride
from leftbehind.fleet.setup import send_for_analysis
from leftbehind.fleet.store import find_vehicle
from leftbehind.rides.record import catch_up
from leftbehind.rides.store import check_not_erased, load_ride, mark_erased, ride_ids, save_ride
from leftbehind.runtime.blobs.base import BLOB_KEY
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ConflictError, RefusedError
from leftbehind.runtime.keys import Keys, is_valid
from leftbehind.runtime.packing import FORMAT_VERSION, unpack
from leftbehind.runtime.parking import claim_photo, park_photo
from leftbehind.runtime.streams import (
    QUEUES,
    RESULTS,
    REVIEWS,
    results_kept_seconds,
    ride_tag,
)
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.runtime.users import Users
from leftbehind.v1.backup_pb2 import BackupEntry, BackupPhoto, BackupRide, BackupTotals
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.ride_pb2 import RideResult

# Rides that are written together share Redis's waits for its disk.
_RIDES_AT_ONCE = 32
_BYTES_AT_ONCE = 2**25


async def restore(context: Context, entries: AsyncIterator[BackupEntry]) -> BackupTotals:
    version = (await anext(entries, BackupEntry())).format_version
    if not 1 <= version <= FORMAT_VERSION:
        raise RefusedError(f"the backup has format {version}; this release reads {FORMAT_VERSION}")
    added, keys = BackupTotals(), Keys(context.redis)
    waiting: list[tuple[BackupRide, list[BackupPhoto]]] = []
    waiting_bytes = 0
    erased: set[str] = set()
    async for entry in entries:
        if entry.HasField("key"):
            added.keys += await keys.store(entry.key) and is_valid(entry.key.key)
        elif entry.HasField("user"):
            await Users(context.redis).restore(entry.user)
        elif entry.HasField("erased_ride_tag"):
            mark_erased(transaction := Transaction(context.redis), entry.erased_ride_tag)
            await transaction.commit()
            erased.add(entry.erased_ride_tag)
        elif entry.HasField("ride"):
            photos = [await _next_photo(entries) for _ in range(entry.ride.photo_count)]
            waiting.append((entry.ride, photos))
            waiting_bytes += sum(photo.ByteSize() for photo in photos)
        elif entry.HasField("vehicle"):
            photos = [await _next_photo(entries) for _ in range(entry.vehicle.photo_count)]
            work = partial(add_vehicle, context, entry.vehicle, photos)
            added.vehicles += await transact(context.redis, work)
        is_last = entry.HasField("totals")
        if is_last or len(waiting) == _RIDES_AT_ONCE or waiting_bytes > _BYTES_AT_ONCE:
            # A backup can list a ride twice.
            rides = {unpack(RideRecord, ride.record).ride_id: (ride, p) for ride, p in waiting}
            await asyncio.gather(*(_restore_ride(context, *r, added) for r in rides.values()))
            waiting, waiting_bytes = [], 0
        if is_last:
            await _erase(context, erased)
            return added
    raise RefusedError("the backup is cut short")


async def _erase(context: Context, tags: set[str]) -> None:
    """An older backup may have brought rides that this one knows to have been erased."""
    if tags:
        async for ride_id in ride_ids(context.redis):
            if ride_tag(ride_id) in tags:
                await transact(context.redis, partial(erase_ride, ride_id=ride_id))


async def _next_photo(entries: AsyncIterator[BackupEntry]) -> BackupPhoto:
    photo = (await anext(entries, BackupEntry())).photo
    if not BLOB_KEY.fullmatch(photo.blob_key):
        raise RefusedError("the backup is cut short, or lacks a photo")
    return photo


async def _restore_ride(
    context: Context, ride: BackupRide, photos: list[BackupPhoto], added: BackupTotals
) -> None:
    work = partial(_add_ride, context, ride, photos)
    # The ride was erased, or another one has its id.
    with suppress(ConflictError):
        if await transact(context.redis, work, context.settings.confirming_replicas):
            added.rides += 1
            added.photos += len(photos)


async def _add_ride(
    context: Context, ride: BackupRide, photos: list[BackupPhoto], transaction: Transaction
) -> bool:
    record = unpack(RideRecord, ride.record)
    present = await load_ride(transaction, record.ride_id)
    if present is not None and present.create_time == record.create_time:
        # An attempt that lost a race for this ride has parked the winner's photos.
        for key in present.blob_keys:
            claim_photo(transaction, key)
        return False
    await check_not_erased(transaction, record.ride_id)
    # A vehicle that has been retrying gets in as soon as capture is up, ahead of its ride.
    if present is not None:
        for job in catch_up(record, present, time.time()):
            vehicle = await find_vehicle(context.redis, record.opening.vehicle_id)
            send_for_analysis(transaction, job, vehicle)
    for photo in photos:
        claim_photo(transaction, await park_photo(context, photo.data, photo.blob_key))
    for view in record.views.values():
        # The time that it lay in the backup must not count against its analysis.
        if view.pair_time and not view.HasField("result"):
            view.pair_time = time.time()
    save_ride(transaction, record)

    tag, keep_seconds = ride_tag(record.ride_id), context.settings.keep_rides_seconds
    for message in ride.messages:
        if message.stream == RESULTS.name:
            result = unpack(RideResult, message.body)
            transaction.publish(RESULTS, result, results_kept_seconds(keep_seconds))
        elif message.stream not in QUEUES:
            raise RefusedError(
                f"the backup has a stream, {message.stream}, that this release lacks"
            )
        elif message.HasField("error"):
            transaction.bury(QUEUES[message.stream], message.body, tag, message.error, keep_seconds)
        else:
            transaction.send_body(QUEUES[message.stream], message.body, tag)
    # This sets its timers again.
    transaction.send(REVIEWS, RideReview(ride_id=record.ride_id))
    return True
