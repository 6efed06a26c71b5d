"""Each camera's last empty view, which stands in for a before photo that does not come."""

from leftbehind.fleet.setup import has_room_for
from leftbehind.rides.pulls import is_occupied
from leftbehind.rides.record import has_stand_in
from leftbehind.runtime.streams import ride_tag
from leftbehind.v1.record_pb2 import (
    ORIGIN_EARLIER_RIDE,
    ORIGIN_OTHER_RIDE,
    ORIGIN_SEEN_EMPTY,
    ORIGIN_SEEN_OCCUPIED,
    RideRecord,
    StoredPhoto,
    View,
)
from leftbehind.v1.result_pb2 import (
    REASON_CAMERA_MOVED,
    REASON_UNCERTAIN_CHANGE,
    VERDICT_CLEAR,
    VERDICT_ITEMS,
)
from leftbehind.v1.vehicle_record_pb2 import EmptyView, RideOrder, VehicleRecord


def order_of(record: RideRecord) -> RideOrder:
    number = record.opening.ride_number or record.ride_number
    return RideOrder(number=number, create_time=record.create_time)


def is_earlier(one: RideOrder, other: RideOrder) -> bool:
    if one.number and other.number:
        return one.number < other.number
    return one.create_time < other.create_time


def stand_in_for(vehicle: VehicleRecord, record: RideRecord, camera: str) -> StoredPhoto | None:
    """Its key is still the vehicle's photo's. As take 0, it gives way to any true before photo."""
    if camera not in vehicle.cameras:
        return None
    empty, order = vehicle.cameras[camera].empty_view, order_of(record)
    if not empty.blob_key or not is_earlier(empty.order, order):
        return None
    origin = ORIGIN_EARLIER_RIDE if empty.order.number and order.number else ORIGIN_OTHER_RIDE
    return StoredPhoto(blob_key=empty.blob_key, sha256=empty.sha256, origin=origin)


def remember_empty_views(vehicle: VehicleRecord, record: RideRecord) -> list[str]:
    """Takes those of a decided ride. Returns the cameras whose view is now a newer one."""
    if record.is_cancelled:
        return []
    renewed, order, tag = [], order_of(record), ride_tag(record.ride_id)
    for name, view in record.views.items():
        is_held = view.after.blob_key in record.blob_keys
        # Of an occupied cabin, a view of items is kept anyway, and spares them a second alert.
        may_stay = view.result.verdict == VERDICT_ITEMS or not is_occupied(record)
        if is_held and may_stay and _shows_empty_cabin(view) and has_room_for(vehicle, name):
            empty = vehicle.cameras[name].empty_view
            if empty.blob_key != view.after.blob_key and not (
                empty.blob_key and is_earlier(order, empty.order)
            ):
                empty.CopyFrom(EmptyView(order=order, ride_tag=tag))
                empty.blob_key, empty.sha256 = view.after.blob_key, view.after.sha256
                renewed.append(name)
    return renewed


def hand_over_empty_views(vehicle: VehicleRecord, record: RideRecord) -> None:
    """Takes from a ride whose photos are about to go those that are to stay."""
    for camera in vehicle.cameras.values():
        if camera.empty_view.blob_key in record.blob_keys:
            record.blob_keys.remove(camera.empty_view.blob_key)
            camera.empty_view.is_owned = True


def drop_deleted_views(vehicle: VehicleRecord, record: RideRecord) -> None:
    tag = ride_tag(record.ride_id)
    for camera in vehicle.cameras.values():
        empty = camera.empty_view
        if empty.ride_tag == tag and not empty.is_owned and empty.blob_key not in record.blob_keys:
            camera.ClearField("empty_view")


def erase_views(vehicle: VehicleRecord, ride_id: str) -> list[str]:
    """Returns the keys of the ride's photos that the vehicle held."""
    blob_keys = []
    for camera in vehicle.cameras.values():
        if camera.empty_view.ride_tag == ride_tag(ride_id):
            blob_keys.append(camera.empty_view.blob_key)
            camera.ClearField("empty_view")
    return blob_keys


def _shows_empty_cabin(view: View) -> bool:
    if view.result.verdict in (VERDICT_CLEAR, VERDICT_ITEMS):
        return view.after.origin != ORIGIN_SEEN_OCCUPIED
    # A vehicle whose rides all start with the passenger seated has to get a first view somehow,
    # and a new one after a change.
    is_outdated = view.result.reason in (REASON_CAMERA_MOVED, REASON_UNCERTAIN_CHANGE)
    has_no_pair = not view.HasField("before") or (has_stand_in(view) and is_outdated)
    return view.after.origin == ORIGIN_SEEN_EMPTY and has_no_pair
