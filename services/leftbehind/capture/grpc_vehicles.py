"""Capture's gRPC calls about vehicles."""

from leftbehind.capture.door import DRY_RUNS, Door
from leftbehind.capture.vehicles import Vehicles
from leftbehind.results import box_from
from leftbehind.runtime.rpc import CALLER, CallContext
from leftbehind.v1 import vehicle_pb2 as api
from leftbehind.v1.vehicle_pb2_grpc import VehicleServiceServicer


class VehicleServicer(VehicleServiceServicer):
    def __init__(self, vehicles: Vehicles, door: Door) -> None:
        self._vehicles = vehicles
        self._door = door

    async def GetVehicle(
        self, request: api.GetVehicleRequest, _: CallContext
    ) -> api.GetVehicleResponse:
        vehicle = await self._vehicles.get(CALLER.get(), request.vehicle_id)
        return api.GetVehicleResponse(vehicle=vehicle)

    async def DeleteVehicle(
        self, request: api.DeleteVehicleRequest, _: CallContext
    ) -> api.DeleteVehicleResponse:
        await self._vehicles.delete(CALLER.get(), request.vehicle_id)
        return api.DeleteVehicleResponse()

    async def SetDriver(
        self, request: api.SetDriverRequest, _: CallContext
    ) -> api.SetDriverResponse:
        vehicle = await self._vehicles.set_driver(request.vehicle_id, request.driver)
        return api.SetDriverResponse(vehicle=vehicle)

    async def SetZones(self, request: api.SetZonesRequest, _: CallContext) -> api.SetZonesResponse:
        vehicle = await self._vehicles.set_zones(request.vehicle_id, request.camera, request.zones)
        return api.SetZonesResponse(vehicle=vehicle)

    async def SetCameraSource(
        self, request: api.SetCameraSourceRequest, _: CallContext
    ) -> api.SetCameraSourceResponse:
        vehicle = await self._vehicles.set_source(
            CALLER.get(), request.vehicle_id, request.camera, request.url, request.trigger
        )
        return api.SetCameraSourceResponse(vehicle=vehicle)

    async def DeleteCamera(
        self, request: api.DeleteCameraRequest, _: CallContext
    ) -> api.DeleteCameraResponse:
        await self._vehicles.delete_camera(request.vehicle_id, request.camera)
        return api.DeleteCameraResponse()

    async def ListCameraFaults(
        self, _: api.ListCameraFaultsRequest, __: CallContext
    ) -> api.ListCameraFaultsResponse:
        return api.ListCameraFaultsResponse(cameras=await self._vehicles.faults())

    async def AddThing(self, request: api.AddThingRequest, _: CallContext) -> api.AddThingResponse:
        box = box_from(request.box) if request.HasField("box") else None
        with self._door.holding(DRY_RUNS) as hold:
            hold(len(photo := request.photo))
            vehicle = await self._vehicles.add_thing(
                request.vehicle_id, request.name, photo, request.camera, box
            )
        return api.AddThingResponse(vehicle=vehicle)

    async def GetThingPicture(
        self, request: api.GetThingPictureRequest, _: CallContext
    ) -> api.GetThingPictureResponse:
        jpeg = await self._vehicles.thing_picture(request.vehicle_id, request.name)
        return api.GetThingPictureResponse(jpeg=jpeg)

    async def DeleteThing(
        self, request: api.DeleteThingRequest, _: CallContext
    ) -> api.DeleteThingResponse:
        await self._vehicles.delete_thing(request.vehicle_id, request.name)
        return api.DeleteThingResponse()
