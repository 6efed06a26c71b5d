"""The HTTP calls about rides."""

from typing import Literal

from fastapi import FastAPI, Request, Response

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
from leftbehind.capture.http.schemas import Result
from leftbehind.capture.intake import Intake
from leftbehind.capture.outlet import DEFAULT_PAGE, Outlet
from leftbehind.rides.public import ride_to_json
from leftbehind.runtime.access import permit
from leftbehind.runtime.rpc import CALLER
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE
from leftbehind.vision.photos import MAX_PHOTO_BYTES

RIDE = "/v1/rides/{ride}"


def ride_routes(app: FastAPI, intake: Intake, outlet: Outlet) -> None:
    @app.put(RIDE, response_model=Result, openapi_extra=takes(schemas.Opening))
    async def open_ride(ride: str, request: Request) -> Response:
        """Says which vehicle and cameras a ride has. Its photos may come first."""
        caller = permit(CALLER.get(), "OpenRide")
        body = await read_json(request, schemas.Opening, intake.door)
        return as_json(ride_to_json(await intake.open_ride(caller, ride, body.as_message())))

    @app.put(RIDE + "/photos/{camera}/{phase}", response_model=Result, openapi_extra=TAKES_PHOTO)
    async def add_photo(
        ride: str, camera: str, phase: Literal["before", "after"], request: Request, take: int = 1
    ) -> Response:
        """Returns once the photo is on disk. The highest take counts."""
        caller = permit(CALLER.get(), "AddPhoto")
        when = PHASE_BEFORE if phase == "before" else PHASE_AFTER
        await intake.door.admit()
        with intake.door.holding(caller.vehicle_id) as hold:
            photo = await read_body(request, MAX_PHOTO_BYTES, hold)
            result = await intake.add_photo(caller, ride, camera, when, take, photo)
        return as_json(ride_to_json(result))

    @app.get(RIDE, response_model=Result)
    async def get_ride(ride: str) -> Response:
        permit(CALLER.get(), "GetRide")
        return as_json(ride_to_json(await outlet.get_result(ride)))

    @app.post(f"{RIDE}/start", response_model=Result, openapi_extra=takes(schemas.Start))
    async def start_ride(ride: str, request: Request) -> Response:
        """Opens a ride that is starting now, and pulls its before photos from the cameras."""
        caller = permit(CALLER.get(), "StartRide")
        body = await read_json(request, schemas.Start, intake.door)
        return as_json(ride_to_json(await intake.start_ride(caller, ride, body.as_message())))

    @app.post(f"{RIDE}/end", response_model=Result)
    async def end_ride(ride: str) -> Response:
        """Starts the deadline, and pulls the after photos from any cameras that have a source."""
        return as_json(ride_to_json(await intake.end_ride(permit(CALLER.get(), "EndRide"), ride)))

    @app.post(f"{RIDE}/cancel", status_code=204)
    async def cancel_ride(ride: str) -> Response:
        """The ride raises no alert, and takes back any that it has raised."""
        await intake.cancel_ride(permit(CALLER.get(), "CancelRide"), ride)
        return done()

    @app.post(f"{RIDE}/redeliver", status_code=204)
    async def redeliver_ride(ride: str) -> Response:
        """Sends the current revision to the webhook and MQTT again, under the same id."""
        permit(CALLER.get(), "RedeliverRide")
        await outlet.redeliver(ride)
        return done()

    @app.delete(RIDE, status_code=204)
    async def erase_ride(ride: str) -> Response:
        """Deletes all that is held of the ride, and refuses its id for good."""
        await intake.erase_ride(permit(CALLER.get(), "EraseRide"), ride)
        return done()

    @app.get(RIDE + "/items/{index}/picture", **GIVES_JPEG)
    async def get_item_picture(ride: str, index: int, revision: int | None = None) -> Response:
        permit(CALLER.get(), "GetItemPicture")
        return as_jpeg(await outlet.get_item_picture(ride, index, revision))

    @app.get("/v1/results", response_model=schemas.Results)
    async def list_results(cursor: str = "", limit: int = DEFAULT_PAGE) -> Response:
        """Every revision of every ride, in the order of deciding, from the oldest one kept."""
        permit(CALLER.get(), "ListResults")
        results, cursor = await outlet.list_results(cursor, limit)
        return as_json({"results": [ride_to_json(each) for each in results], "cursor": cursor})
