"""Erasing a ride, with all that its vehicle holds of it."""

from leftbehind.fleet.dismissals import erase_close_ups
from leftbehind.fleet.empty_views import erase_views
from leftbehind.fleet.store import changing_vehicle, holder_of_photos
from leftbehind.fleet.unclaimed import stop_following
from leftbehind.rides.deletion import erase_record
from leftbehind.rides.store import load_ride
from leftbehind.runtime.streams import ride_tag
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord


async def erase_ride(transaction: Transaction, ride_id: str) -> set[str]:
    """Returns the keys of its photos, whose deletion is queued. The ride need not exist."""
    record = await load_ride(transaction, ride_id) or RideRecord(ride_id=ride_id)
    blob_keys = set(record.blob_keys)
    erase_record(transaction, record)
    holder = record.opening.vehicle_id or await holder_of_photos(transaction, ride_tag(ride_id))
    if holder:
        async with changing_vehicle(transaction, holder) as vehicle:
            blob_keys.update(erase_views(vehicle, ride_id))
            erase_close_ups(vehicle, ride_tag(ride_id))
            forget_name(vehicle, ride_id)
    return blob_keys


def forget_name(vehicle: VehicleRecord, ride_id: str) -> None:
    """For a ride that is erased, or has reached the end of its time."""
    stop_following(vehicle, ride_id)
    if vehicle.started_ride_id == ride_id:
        vehicle.ClearField("started_ride_id")
