"""A vehicle's page: its driver, what it keeps quiet about, and its cameras' zones."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from starlette.responses import Response

from leftbehind.console.corners import read_corners, write_corners
from leftbehind.console.rendering import for_viewing, url
from leftbehind.console.visit import Page, Visit
from leftbehind.fleet import setup
from leftbehind.fleet.dismissals import alert_again
from leftbehind.fleet.public import vehicle_as_shown
from leftbehind.fleet.store import change_vehicle, find_vehicle, get_vehicle
from leftbehind.known_things import thing_picture
from leftbehind.rides.indexes import Span, rides_index
from leftbehind.rides.pictures import may_show
from leftbehind.rides.store import rides_in
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.errors import NotFoundError
from leftbehind.runtime.logs import log
from leftbehind.v1.analysis_pb2 import Zone
from leftbehind.v1.result_pb2 import REASON_PHOTO_DAMAGED
from leftbehind.v1.vehicle_pb2 import Driver
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

_RIDES_TO_TRY = 20


async def vehicle_page(visit: Visit) -> Response:
    record = await _vehicle(visit)
    pictured = [name for name in record.cameras if await _picture_key(visit, record, name)]
    return visit.page("vehicle", vehicle=vehicle_as_shown(record), record=record, pictured=pictured)


async def zones_page(visit: Visit) -> Response:
    record, camera = await _vehicle(visit), visit.path("camera")
    if camera not in record.cameras:
        raise NotFoundError(f"vehicle {record.vehicle_id} has no such camera")
    return visit.page(
        "zones",
        vehicle_id=record.vehicle_id,
        camera=camera,
        zones=[(zone.name, write_corners(zone.xy)) for zone in record.cameras[camera].zones],
        is_pictured=bool(await _picture_key(visit, record, camera)),
    )


async def set_zones(visit: Visit) -> Response:
    rows = zip(visit.form.getlist("name"), visit.form.getlist("corners"), strict=False)
    zones = [Zone(name=str(name).strip(), xy=read_corners(str(text))) for name, text in rows]
    drawn = [zone for zone in zones if zone.xy or zone.name]
    change = partial(setup.set_zones, name=visit.path("camera"), zones=drawn)
    return await _change(visit, "set a camera's zones", change)


async def set_driver(visit: Visit) -> Response:
    driver = Driver(**{name: visit.field(name) for name in ("email", "phone", "language")})
    return await _change(visit, "set a driver", partial(setup.set_driver, driver=driver))


async def forget(visit: Visit) -> Response:
    change = partial(alert_again, name=visit.path("name"))
    return await _change(visit, "had a quiet thing forgotten", change)


async def camera_picture(visit: Visit) -> Response:
    record, camera = await _vehicle(visit), visit.path("camera")
    key = await _picture_key(visit, record, camera)

    async def load() -> bytes | None:
        with suppress(MissingBlobError):
            return await visit.context.blobs.get(key) if key else None
        return None

    log.info("viewed a camera", user=visit.user, vehicle=record.vehicle_id, camera=camera[:128])
    return await visit.pictures.response(visit.request, key, load, for_viewing)


async def quiet_picture(visit: Visit) -> Response:
    record, name = await _vehicle(visit), visit.path("name")
    dismissed = (each.dismissal for camera in record.cameras.values() for each in camera.dismissed)
    found = [each.showing for each in dismissed if each.id == name]
    if found := found or [thing_picture(thing) for thing in record.things if thing.name == name]:
        return Response(found[0], media_type="image/jpeg")
    raise NotFoundError(f"vehicle {record.vehicle_id} has no such thing")


async def _picture_key(visit: Visit, record: VehicleRecord, camera: str) -> str:
    """A camera that needs a zone for its driver has never seen an empty cabin."""
    if camera in record.cameras and (key := record.cameras[camera].empty_view.blob_key):
        return key
    index = rides_index(record.vehicle_id)
    rides, _ = await rides_in(visit.context.redis, index, Span(), _RIDES_TO_TRY)
    for ride in rides:
        is_its_own = ride.opening.vehicle_id == record.vehicle_id and camera in ride.views
        if is_its_own and ride.views[camera].result.reason != REASON_PHOTO_DAMAGED:
            key = ride.views[camera].before.blob_key
            if may_show(ride, key):
                return key
    return ""


async def _vehicle(visit: Visit) -> VehicleRecord:
    """One whose rides have taught it nothing yet has no record, and is a vehicle all the same."""
    redis, vehicle_id = visit.context.redis, visit.path("vehicle")
    latest, _ = await rides_in(redis, rides_index(vehicle_id), Span(), 1)
    has_rides = any(ride.opening.vehicle_id == vehicle_id for ride in latest)
    return await (find_vehicle if has_rides else get_vehicle)(redis, vehicle_id)


async def _change(visit: Visit, event: str, change: Callable[[VehicleRecord], object]) -> Response:
    vehicle_id = (await _vehicle(visit)).vehicle_id
    await change_vehicle(visit.context, vehicle_id, change)
    log.info(event, user=visit.user, vehicle=vehicle_id)
    return visit.go_to(url("vehicles", vehicle_id, saved=1))


PAGES = [
    Page("GET", "/vehicles/{vehicle}", vehicle_page),
    Page("POST", "/vehicles/{vehicle}/driver", set_driver),
    Page("GET", "/vehicles/{vehicle}/cameras/{camera}", zones_page),
    Page("POST", "/vehicles/{vehicle}/cameras/{camera}", set_zones),
    Page("GET", "/vehicles/{vehicle}/cameras/{camera}/picture", camera_picture),
    Page("GET", "/vehicles/{vehicle}/quiet/{name}/picture", quiet_picture),
    Page("POST", "/vehicles/{vehicle}/quiet/{name}/forget", forget),
]
