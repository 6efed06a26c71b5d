"""The calls about vehicles. The gRPC and the HTTP API both make them."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from leftbehind.cameras.addresses import CameraError, checked_url, shown
from leftbehind.capture.classifier import load_classifier
from leftbehind.capture.door import Door
from leftbehind.capture.things import learn_thing
from leftbehind.fleet import setup
from leftbehind.fleet.dismissals import alert_again
from leftbehind.fleet.public import vehicle_as_shown
from leftbehind.fleet.store import change_vehicle, faulty_cameras, find_vehicle, get_vehicle
from leftbehind.known_things import thing_picture
from leftbehind.runtime.access import permit_vehicle
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ConflictError, NotFoundError, RefusedError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.logs import log
from leftbehind.v1.analysis_pb2 import Zone
from leftbehind.v1.key_pb2 import Key
from leftbehind.v1.vehicle_pb2 import Camera, Driver, Vehicle
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord
from leftbehind.vision.boxes import Box


class Vehicles:
    def __init__(self, context: Context, door: Door, decoding: asyncio.Semaphore) -> None:
        self._context = context
        self._door = door
        self._decoding = decoding

    async def get(self, caller: Key, vehicle_id: str) -> Vehicle:
        permit_vehicle(caller, vehicle_id)
        vehicle = vehicle_as_shown(await get_vehicle(self._context.redis, vehicle_id))
        if caller.vehicle_id:
            vehicle.ClearField("driver")
        return vehicle

    async def delete(self, caller: Key, vehicle_id: str) -> None:
        await self._change(vehicle_id, VehicleRecord.Clear)
        log.info("deleted a vehicle", vehicle=vehicle_id, key=caller.id)

    async def set_driver(self, vehicle_id: str, driver: Driver) -> Vehicle:
        return await self._change(vehicle_id, partial(setup.set_driver, driver=driver))

    async def set_zones(self, vehicle_id: str, camera: str, zones: Sequence[Zone]) -> Vehicle:
        return await self._change(vehicle_id, partial(setup.set_zones, name=camera, zones=zones))

    async def set_source(
        self, caller: Key, vehicle_id: str, camera: str, url: str, trigger: bool
    ) -> Vehicle:
        if url:
            try:
                url = checked_url(url)
            except CameraError as error:
                raise RefusedError(str(error)) from None
            await load_classifier(self._context.settings)
        change = partial(setup.set_source, name=camera, url=url, trigger=trigger)
        vehicle = await self._change(vehicle_id, change)
        source = url and shown(url)
        log.info("set a source", vehicle=vehicle_id, camera=camera, source=source, key=caller.id)
        return vehicle

    async def delete_camera(self, vehicle_id: str, camera: str) -> None:
        await self._change(vehicle_id, lambda vehicle: vehicle.cameras.pop(camera, None))

    async def faults(self) -> list[Camera]:
        return await faulty_cameras(self._context.redis)

    async def add_thing(
        self, vehicle_id: str, name: str, photo: bytes, camera: str = "", box: Box | None = None
    ) -> Vehicle:
        check_id(name, "thing's name")
        vehicle = await find_vehicle(self._context.redis, check_id(vehicle_id, "vehicle id"))
        await self._door.admit(new_ride=True)
        without = await self._empty_view(vehicle, camera) if camera else None
        zones = setup.camera_setup(vehicle, camera).zones
        thing = await learn_thing(self._context, self._decoding, photo, without, zones, box)
        thing.name = name
        return await self._change(vehicle_id, partial(setup.add_thing, thing=thing))

    async def thing_picture(self, vehicle_id: str, name: str) -> bytes:
        for thing in (await get_vehicle(self._context.redis, vehicle_id)).things:
            if thing.name == name:
                return thing_picture(thing)
        raise NotFoundError(f"vehicle {vehicle_id} has no such thing")

    async def delete_thing(self, vehicle_id: str, name: str) -> None:
        await self._change(vehicle_id, partial(alert_again, name=name))

    async def _empty_view(self, vehicle: VehicleRecord, camera: str) -> bytes:
        if check_id(camera, "camera") in vehicle.cameras and (
            key := vehicle.cameras[camera].empty_view.blob_key
        ):
            with suppress(MissingBlobError):
                return await self._context.blobs.get(key)
        raise ConflictError(f"camera {camera} has no empty view yet: give a box around the thing")

    async def _change(self, vehicle_id: str, change: Callable[[VehicleRecord], object]) -> Vehicle:
        return vehicle_as_shown(await change_vehicle(self._context, vehicle_id, change))
