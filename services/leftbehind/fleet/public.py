"""A vehicle as callers see it, which is never with a camera's password."""

from leftbehind.cameras.addresses import shown
from leftbehind.fleet.health import fault_report
from leftbehind.v1.vehicle_pb2 import Camera, Vehicle
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord


def vehicle_as_shown(record: VehicleRecord) -> Vehicle:
    vehicle = Vehicle(
        vehicle_id=record.vehicle_id,
        things=sorted(thing.name for thing in record.things),
        ride_number=record.ride_number,
        driver=record.driver if record.HasField("driver") else None,
    )
    for name, stored in sorted(record.cameras.items()):
        camera = vehicle.cameras.add(
            vehicle_id=record.vehicle_id,
            name=name,
            zones=stored.zones,
            source=stored.url and shown(stored.url),
            trigger=stored.trigger,
            has_empty_view=stored.HasField("empty_view"),
        )
        camera.MergeFrom(fault_report(record, name) or Camera())
    return vehicle
