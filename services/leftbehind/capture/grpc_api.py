"""Capture's gRPC calls."""

from collections.abc import AsyncIterator

from leftbehind.capture.door import DRY_RUNS
from leftbehind.capture.intake import Intake
from leftbehind.capture.outlet import DEFAULT_PAGE, Outlet
from leftbehind.runtime.context import Context
from leftbehind.runtime.dry_run import dry_run
from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.feeds import check_cursor, read_feed
from leftbehind.runtime.rpc import CALLER, CallContext
from leftbehind.runtime.streams import RESULTS
from leftbehind.v1 import capture_pb2 as api
from leftbehind.v1.capture_pb2_grpc import CaptureServiceServicer
from leftbehind.vision.photos import MAX_PHOTO_BYTES


class CaptureServicer(CaptureServiceServicer):
    def __init__(self, context: Context, intake: Intake, outlet: Outlet) -> None:
        self._context = context
        self._intake = intake
        self._outlet = outlet

    async def OpenRide(self, request: api.OpenRideRequest, _: CallContext) -> api.OpenRideResponse:
        result = await self._intake.open_ride(CALLER.get(), request.ride_id, request.opening)
        return api.OpenRideResponse(result=result)

    async def StartRide(
        self, request: api.StartRideRequest, _: CallContext
    ) -> api.StartRideResponse:
        result = await self._intake.start_ride(CALLER.get(), request.ride_id, request.opening)
        return api.StartRideResponse(result=result)

    async def EndRide(self, request: api.EndRideRequest, _: CallContext) -> api.EndRideResponse:
        return api.EndRideResponse(
            result=await self._intake.end_ride(CALLER.get(), request.ride_id)
        )

    async def CancelRide(
        self, request: api.CancelRideRequest, _: CallContext
    ) -> api.CancelRideResponse:
        await self._intake.cancel_ride(CALLER.get(), request.ride_id)
        return api.CancelRideResponse()

    async def AddPhoto(self, request: api.AddPhotoRequest, _: CallContext) -> api.AddPhotoResponse:
        take = request.take if request.HasField("take") else 1
        with self._intake.door.holding(CALLER.get().vehicle_id) as hold:
            hold(len(photo := request.photo))
            result = await self._intake.add_photo(
                CALLER.get(), request.ride_id, request.camera, request.phase, take, photo
            )
        return api.AddPhotoResponse(result=result)

    async def GetRide(self, request: api.GetRideRequest, _: CallContext) -> api.GetRideResponse:
        return api.GetRideResponse(result=await self._outlet.get_result(request.ride_id))

    async def GetItemPicture(
        self, request: api.GetItemPictureRequest, _: CallContext
    ) -> api.GetItemPictureResponse:
        revision = request.revision if request.HasField("revision") else None
        jpeg = await self._outlet.get_item_picture(request.ride_id, request.item_index, revision)
        return api.GetItemPictureResponse(jpeg=jpeg)

    async def EraseRide(
        self, request: api.EraseRideRequest, _: CallContext
    ) -> api.EraseRideResponse:
        await self._intake.erase_ride(CALLER.get(), request.ride_id)
        return api.EraseRideResponse()

    async def WatchRides(
        self, request: api.WatchRidesRequest, call: CallContext
    ) -> AsyncIterator[api.WatchRidesResponse]:
        redis = self._context.redis
        cursor = await check_cursor(redis, RESULTS, request.cursor)
        # Tells the caller that "now" has been fixed, and lets it resume before any result came.
        await call.send_initial_metadata((("cursor", cursor),))
        while not self._context.stopping.is_set():
            for entry_cursor, result in await read_feed(redis, RESULTS, cursor):
                cursor = entry_cursor
                yield api.WatchRidesResponse(result=result, cursor=cursor)
        raise OutageError("capture is stopping")

    async def ListResults(
        self, request: api.ListResultsRequest, _: CallContext
    ) -> api.ListResultsResponse:
        limit = request.limit if request.HasField("limit") else DEFAULT_PAGE
        results, cursor = await self._outlet.list_results(request.cursor, limit)
        return api.ListResultsResponse(results=results, cursor=cursor)

    async def RedeliverRide(
        self, request: api.RedeliverRideRequest, _: CallContext
    ) -> api.RedeliverRideResponse:
        await self._outlet.redeliver(request.ride_id)
        return api.RedeliverRideResponse()

    async def Compare(self, request: api.CompareRequest, _: CallContext) -> api.CompareResponse:
        await self._intake.door.admit(new_ride=True)
        with self._intake.door.holding(DRY_RUNS) as hold:
            before, after = request.before, request.after
            hold(min(len(before) + len(after), 2 * MAX_PHOTO_BYTES))
            result = await dry_run(self._context, before, after)
        return api.CompareResponse(result=result)
