"""The HTTP calls about vehicles."""

import re

from fastapi import FastAPI, Request, Response

from leftbehind.capture.door import DRY_RUNS, Door
from leftbehind.capture.http import schemas
from leftbehind.capture.http.bodies import (
    GIVES_JPEG,
    TAKES_PHOTO,
    as_jpeg,
    as_json,
    done,
    read_body,
    read_json,
    takes,
)
from leftbehind.capture.http.schemas import Vehicle
from leftbehind.capture.vehicles import Vehicles
from leftbehind.runtime.access import permit
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.rpc import CALLER
from leftbehind.v1.analysis_pb2 import Zone
from leftbehind.v1.vehicle_pb2 import Driver
from leftbehind.vehicle_json import fault_to_json, vehicle_to_json
from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import MAX_PHOTO_BYTES

VEHICLE = "/v1/vehicles/{vehicle}"
CAMERA = VEHICLE + "/cameras/{camera}"
THING = VEHICLE + "/things/{name}"


def vehicle_routes(app: FastAPI, vehicles: Vehicles, door: Door) -> None:
    @app.get(VEHICLE, response_model=Vehicle)
    async def get_vehicle(vehicle: str) -> Response:
        caller = permit(CALLER.get(), "GetVehicle")
        return as_json(vehicle_to_json(await vehicles.get(caller, vehicle)))

    @app.delete(VEHICLE, status_code=204)
    async def delete_vehicle(vehicle: str) -> Response:
        """Forgets its settings and its last empty views. Its rides stay."""
        await vehicles.delete(permit(CALLER.get(), "DeleteVehicle"), vehicle)
        return done()

    @app.put(f"{VEHICLE}/driver", response_model=Vehicle, openapi_extra=takes(schemas.Driver))
    async def set_driver(vehicle: str, request: Request) -> Response:
        """Says where alerts for its driver go. An empty object forgets the driver."""
        permit(CALLER.get(), "SetDriver")
        driver = Driver(**(await read_json(request, schemas.Driver, door)).model_dump())
        return as_json(vehicle_to_json(await vehicles.set_driver(vehicle, driver)))

    @app.put(f"{CAMERA}/zones", response_model=Vehicle, openapi_extra=takes(schemas.Zones))
    async def set_zones(vehicle: str, camera: str, request: Request) -> Response:
        """Replaces the camera's zones, and takes its present aim to be the right one."""
        permit(CALLER.get(), "SetZones")
        zones = [
            Zone(name=zone.name, xy=[value for corner in zone.corners for value in corner])
            for zone in (await read_json(request, schemas.Zones, door)).zones
        ]
        return as_json(vehicle_to_json(await vehicles.set_zones(vehicle, camera, zones)))

    @app.put(f"{CAMERA}/source", response_model=Vehicle, openapi_extra=takes(schemas.Source))
    async def set_camera_source(vehicle: str, camera: str, request: Request) -> Response:
        """For administrators alone, since capture connects to the address."""
        caller = permit(CALLER.get(), "SetCameraSource")
        body = await read_json(request, schemas.Source, door)
        changed = await vehicles.set_source(caller, vehicle, camera, body.url or "", body.trigger)
        return as_json(vehicle_to_json(changed))

    @app.delete(CAMERA, status_code=204)
    async def delete_camera(vehicle: str, camera: str) -> Response:
        """Forgets its zones, source, fault and last empty view."""
        permit(CALLER.get(), "DeleteCamera")
        await vehicles.delete_camera(vehicle, camera)
        return done()

    @app.get("/v1/camera-faults", response_model=schemas.Faults)
    async def list_camera_faults() -> Response:
        permit(CALLER.get(), "ListCameraFaults")
        return as_json({"cameras": [fault_to_json(each) for each in await vehicles.faults()]})

    @app.put(THING, response_model=Vehicle, openapi_extra=TAKES_PHOTO)
    async def add_thing(
        vehicle: str, name: str, request: Request, camera: str = "", box: str = ""
    ) -> Response:
        """Registers one of the driver's things from a photo.

        The thing is all that is new since `camera`'s last empty view, or lies in `box`, which is
        X1,Y1,X2,Y2 in pixels, or else lies alone in the middle.
        """
        permit(CALLER.get(), "AddThing")
        if camera and box:
            raise RefusedError("give a camera or a box, not both")
        place = _parse_box(box) if box else None
        with door.holding(DRY_RUNS) as hold:
            photo = await read_body(request, MAX_PHOTO_BYTES, hold)
            changed = await vehicles.add_thing(vehicle, name, photo, camera, place)
        return as_json(vehicle_to_json(changed))

    @app.get(f"{THING}/picture", **GIVES_JPEG)
    async def get_thing_picture(vehicle: str, name: str) -> Response:
        """The thing as it was cut out of its photo."""
        permit(CALLER.get(), "GetThingPicture")
        return as_jpeg(await vehicles.thing_picture(vehicle, name))

    @app.delete(THING, status_code=204)
    async def delete_thing(vehicle: str, name: str) -> Response:
        permit(CALLER.get(), "DeleteThing")
        await vehicles.delete_thing(vehicle, name)
        return done()


def _parse_box(text: str) -> Box:
    if not (numbers := re.fullmatch(",".join([" *([0-9]{1,6}) *"] * 4), text.strip("[]"))):
        raise RefusedError("the box must be X1,Y1,X2,Y2, in whole pixels")
    return Box(*map(int, numbers.groups()))
