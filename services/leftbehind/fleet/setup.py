"""What a fleet may say about a vehicle, and what of that travels with each pair of photos."""

from collections.abc import Sequence

from leftbehind.contacts import email_in, language_in, phone_in
from leftbehind.fleet.health import accept_aim, has_stale_zones
from leftbehind.names import MAX_CAMERAS
from leftbehind.results import polygons_of
from leftbehind.runtime.errors import ConflictError, RefusedError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.analysis_pb2 import CameraSetup, KnownThing, Zone
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.vehicle_pb2 import Driver
from leftbehind.v1.vehicle_record_pb2 import CameraRecord, VehicleRecord
from leftbehind.vision.types import Size
from leftbehind.vision.zones import zone_mask

# Room for cameras that have been renamed and not yet deleted.
MAX_KNOWN_CAMERAS = 4 * MAX_CAMERAS
MAX_ZONES, MAX_CORNERS, MAX_ZONE_NAME = 16, 64, 80
MOST_IGNORED = 0.8
MAX_THINGS = 10
MAX_ADDRESS = 1024
_ZONE_GRID = Size(200, 200)


def camera_setup(vehicle: VehicleRecord, name: str) -> CameraSetup:
    camera = vehicle.cameras.get(name) or CameraRecord()
    return CameraSetup(
        zones=camera.zones,
        things=vehicle.things,
        zones_are_stale=has_stale_zones(camera),
        dismissals=[each.dismissal for each in camera.dismissed],
    )


def send_for_analysis(transaction: Transaction, job: Job, vehicle: VehicleRecord) -> None:
    """With all that is known of its camera, so that no stage has to look back."""
    job.analysis.setup.CopyFrom(camera_setup(vehicle, job.ride.camera or job.search.camera))
    transaction.send(PREPROCESS, job)


def has_room_for(vehicle: VehicleRecord, camera: str) -> bool:
    return camera in vehicle.cameras or len(vehicle.cameras) < MAX_KNOWN_CAMERAS


def sourced_cameras(vehicle: VehicleRecord) -> list[str]:
    return sorted(name for name, camera in vehicle.cameras.items() if camera.url)


def set_driver(vehicle: VehicleRecord, driver: Driver) -> None:
    vehicle.ClearField("driver")
    for field, read, rule in (
        ("email", email_in, "one address, such as kim@example.com"),
        ("phone", phone_in, "a number with + and its country's code"),
        ("language", language_in, "a code such as de or pt-BR"),
    ):
        if typed := getattr(driver, field).strip():
            if not (value := read(typed[:MAX_ADDRESS])):
                raise RefusedError(f"the driver's {field} must be {rule}")
            setattr(vehicle.driver, field, value)


def set_zones(vehicle: VehicleRecord, name: str, zones: Sequence[Zone]) -> None:
    if len(zones) > MAX_ZONES:
        raise RefusedError(f"a camera has at most {MAX_ZONES} zones")
    for zone in zones:
        _check_zone(zone)
    if zone_mask(polygons_of(zones), _ZONE_GRID).mean() > MOST_IGNORED:
        raise RefusedError(f"the zones cover over {MOST_IGNORED:.0%} of the view, so hide too much")
    camera = _camera(vehicle, name)
    del camera.zones[:]
    camera.zones.extend(zones)
    accept_aim(camera)


def set_source(vehicle: VehicleRecord, name: str, url: str, trigger: bool) -> None:
    if trigger and not url:
        raise RefusedError("a camera needs a url to be a trigger")
    camera = _camera(vehicle, name)
    camera.url, camera.trigger = url, trigger
    if len(sourced_cameras(vehicle)) > MAX_CAMERAS:
        raise ConflictError(f"at most {MAX_CAMERAS} of a vehicle's cameras can have a source")


def add_thing(vehicle: VehicleRecord, thing: KnownThing) -> None:
    remove_thing(vehicle, thing.name)
    if len(vehicle.things) >= MAX_THINGS:
        raise ConflictError(f"a vehicle has at most {MAX_THINGS} things: delete one first")
    vehicle.things.append(thing)


def remove_thing(vehicle: VehicleRecord, name: str) -> None:
    for thing in [thing for thing in vehicle.things if thing.name == name]:
        vehicle.things.remove(thing)


def _camera(vehicle: VehicleRecord, name: str) -> CameraRecord:
    if not has_room_for(vehicle, check_id(name, "camera")):
        raise ConflictError(f"the vehicle has {MAX_KNOWN_CAMERAS} cameras: delete one first")
    return vehicle.cameras[name]


def _check_zone(zone: Zone) -> None:
    if len(zone.name) > MAX_ZONE_NAME or not zone.name.isprintable():
        raise RefusedError(f"a zone's name is one line of at most {MAX_ZONE_NAME} characters")
    if len(zone.xy) % 2 or not 3 <= len(zone.xy) // 2 <= MAX_CORNERS:
        raise RefusedError(f"a zone needs 3 to {MAX_CORNERS} corners, each an x and a y")
    if not all(0 <= value <= 1 for value in zone.xy):
        raise RefusedError(
            "a zone's corners are fractions of the width and height, from 0 to 1, not pixels"
        )
