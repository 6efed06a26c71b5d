"""Vehicles in a backup. Each carries its own last empty views, whichever ride holds them now."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from copy import deepcopy

from leftbehind.fleet.dismissals import MAX_DISMISSALS, erase_close_ups
from leftbehind.fleet.setup import MAX_THINGS
from leftbehind.fleet.store import changing_vehicle, find_vehicle, rides_held, vehicle_ids
from leftbehind.rides.store import is_erased
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.parking import claim_photo, park_photo
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.backup_pb2 import BackupPhoto, BackupVehicle
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord


async def vehicles_with_photos(
    context: Context,
) -> AsyncIterator[tuple[BackupVehicle, list[BackupPhoto]]]:
    async for vehicle_id in vehicle_ids(context.redis):
        vehicle, photos = await find_vehicle(context.redis, vehicle_id), []
        for camera in vehicle.cameras.values():
            # A view that has just been replaced is no loss: the next ride brings another.
            with suppress(MissingBlobError, OSError):
                if key := camera.empty_view.blob_key:
                    photos.append(BackupPhoto(blob_key=key, data=await context.blobs.get(key)))
        yield BackupVehicle(record=pack(vehicle), photo_count=len(photos)), photos


async def add_vehicle(
    context: Context, entry: BackupVehicle, photos: Sequence[BackupPhoto], transaction: Transaction
) -> bool:
    """Rides that came ahead of the restore have made a record that lacks the vehicle's settings."""
    saved = unpack(VehicleRecord, entry.record)
    data = {photo.blob_key: photo.data for photo in photos}
    for tag in rides_held(saved):
        if await is_erased(transaction, tag):
            erase_close_ups(saved, tag)
    async with changing_vehicle(transaction, saved.vehicle_id) as vehicle:
        as_loaded = pack(vehicle)
        if saved.HasField("driver") and not vehicle.HasField("driver"):
            vehicle.driver.CopyFrom(saved.driver)
        vehicle.ride_number = max(vehicle.ride_number, saved.ride_number)
        if saved.start_time > vehicle.start_time:
            vehicle.start_time, vehicle.started_ride_id = saved.start_time, saved.started_ride_id
        names = {thing.name for thing in vehicle.things}
        vehicle.things.extend([thing for thing in saved.things if thing.name not in names])
        del vehicle.things[MAX_THINGS:]
        for name, old in saved.cameras.items():
            view = deepcopy(old.empty_view)
            old.ClearField("empty_view")
            if name not in vehicle.cameras:
                vehicle.cameras[name].CopyFrom(old)
            camera = vehicle.cameras[name]
            held = {each.dismissal.id for each in camera.dismissed}
            camera.dismissed.extend([d for d in old.dismissed if d.dismissal.id not in held])
            del camera.dismissed[MAX_DISMISSALS:]
            if not camera.url:
                camera.url, camera.trigger = old.url, old.trigger
            if not camera.zones and old.zones:
                camera.zones.extend(old.zones)
                camera.mounting = old.mounting
            is_wanted = view.blob_key in data and not camera.HasField("empty_view")
            if is_wanted and not await is_erased(transaction, view.ride_tag):
                view.blob_key, view.is_owned = await park_photo(context, data[view.blob_key]), True
                claim_photo(transaction, view.blob_key)
                camera.empty_view.CopyFrom(view)
    return pack(vehicle) != as_loaded
