"""What a vehicle keeps of staff's decisions: dismissed things, and the driver's."""

from collections.abc import Callable

from leftbehind.fleet.empty_views import is_earlier, order_of
from leftbehind.fleet.setup import MAX_THINGS, has_room_for, remove_thing
from leftbehind.runtime.streams import ride_tag
from leftbehind.v1.analysis_pb2 import Dismissal, KnownThing
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS
from leftbehind.v1.vehicle_record_pb2 import Dismissed, VehicleRecord

# They travel with each of the camera's pairs. One more pushes the oldest out.
MAX_DISMISSALS = 8


def memory_name(ride_id: str, number: int) -> str:
    """Under which a vehicle remembers a case's item."""
    return f"case-{ride_tag(ride_id)[:12]}-{number}"


def add_dismissal(
    vehicle: VehicleRecord, record: RideRecord, number: int, dismissal: Dismissal
) -> None:
    camera = record.case.items[number - 1].seen.camera
    if has_room_for(vehicle, camera):
        dismissal.id = memory_name(record.ride_id, number)
        dismissed = vehicle.cameras[camera].dismissed
        dismissed.add(
            dismissal=dismissal, order=order_of(record), ride_tag=ride_tag(record.ride_id)
        )
        del dismissed[:-MAX_DISMISSALS]


def add_drivers_thing(
    vehicle: VehicleRecord, record: RideRecord, number: int, thing: KnownThing
) -> None:
    if len(vehicle.things) < MAX_THINGS:
        thing.name, thing.ride_tag = memory_name(record.ride_id, number), ride_tag(record.ride_id)
        vehicle.things.append(thing)


def is_dismissed(vehicle: VehicleRecord, name: str) -> bool:
    cameras = vehicle.cameras.values()
    return any(each.dismissal.id == name for camera in cameras for each in camera.dismissed)


def alert_again(vehicle: VehicleRecord, name: str) -> None:
    """Forgets the dismissal and the driver's thing of that name."""
    remove_thing(vehicle, name)
    _remove_dismissals(vehicle, lambda each: each.dismissal.id == name)


def end_dismissals_of_what_went(vehicle: VehicleRecord, record: RideRecord) -> None:
    """Only a later ride that saw the place well can say that a thing has gone."""
    for name, view in record.views.items():
        if name in vehicle.cameras and view.result.verdict in (VERDICT_CLEAR, VERDICT_ITEMS):
            gone = {*view.absent_dismissals} - {item.known_as for item in view.result.dismissed}
            for each in list(vehicle.cameras[name].dismissed):
                if each.dismissal.id in gone and is_earlier(each.order, order_of(record)):
                    vehicle.cameras[name].dismissed.remove(each)


def erase_close_ups(vehicle: VehicleRecord, tag: str) -> None:
    """Those that were cut out of one ride's photos."""
    for name in [thing.name for thing in vehicle.things if thing.ride_tag == tag]:
        remove_thing(vehicle, name)
    _remove_dismissals(vehicle, lambda each: each.ride_tag == tag)


def _remove_dismissals(vehicle: VehicleRecord, goes: Callable[[Dismissed], bool]) -> None:
    for camera in vehicle.cameras.values():
        for each in list(filter(goes, camera.dismissed)):
            camera.dismissed.remove(each)
