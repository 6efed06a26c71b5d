"""Capture's HTTP calls. Every failure is JSON with one field, `error`."""

import asyncio
import codecs
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal

import grpc
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from google.protobuf.json_format import ParseDict
from prometheus_client import Metric
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leftbehind.capture.intake import BAD_CONTACT, Intake
from leftbehind.rides.public import ride_to_json
from leftbehind.runtime.access import permit
from leftbehind.runtime.answers import count_call
from leftbehind.runtime.errors import OUTAGES, RefusedError, TooLargeError
from leftbehind.runtime.http import MetricsPage, error_response, failure_response
from leftbehind.runtime.rpc import CALLER
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening, RideResult
from leftbehind.vision.photos import MAX_PHOTO_BYTES

_MAX_OPENING_BYTES = 2**20
# An upload that stalls for this long gives up the memory that it holds.
_STALL_SECONDS = 60


class OpeningBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    vehicle_id: str
    cameras: list[str]
    contact: str | dict[str, str] | None = None
    deadline_seconds: float | None = None


def http_api(intake: Intake, gauges: Callable[[], Awaitable[list[Metric]]]) -> FastAPI:
    # No documentation pages: they would load scripts from the internet.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    expected = (RefusedError, HTTPException, RequestValidationError, ClientDisconnect, *OUTAGES)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _explain)
    app.router.add_route("/metrics", MetricsPage(gauges), ["GET"])  # type: ignore[arg-type]

    @app.put("/v1/rides/{ride}")
    async def open_ride(ride: str, request: Request) -> Response:
        caller = permit(CALLER.get(), "OpenRide")
        with intake.door.holding(caller.vehicle_id) as hold:
            # Read as JSON whatever its Content-Type, since `curl -d` calls it a form.
            opening = _parse_opening(await _body(request, _MAX_OPENING_BYTES, hold))
        return _result(await intake.open_ride(caller, ride, opening))

    @app.put("/v1/rides/{ride}/photos/{camera}/{phase}")
    async def add_photo(
        ride: str, camera: str, phase: Literal["before", "after"], request: Request, take: int = 1
    ) -> Response:
        caller = permit(CALLER.get(), "AddPhoto")
        when = PHASE_BEFORE if phase == "before" else PHASE_AFTER
        await intake.door.admit()
        with intake.door.holding(caller.vehicle_id) as hold:
            photo = await _body(request, MAX_PHOTO_BYTES, hold)
            return _result(await intake.add_photo(caller, ride, camera, when, take, photo))

    @app.get("/v1/rides/{ride}")
    async def get_ride(ride: str) -> Response:
        permit(CALLER.get(), "GetRide")
        return _result(await intake.get_result(ride))

    @app.delete("/v1/rides/{ride}")
    async def erase_ride(ride: str) -> Response:
        await intake.erase_ride(permit(CALLER.get(), "EraseRide"), ride)
        return _counted(Response(status_code=204))

    @app.get("/v1/rides/{ride}/items/{index}/picture")
    async def get_item_picture(ride: str, index: int, revision: int | None = None) -> Response:
        permit(CALLER.get(), "GetItemPicture")
        jpeg = await intake.get_item_picture(ride, index, revision)
        return _counted(Response(jpeg, 200, {"Cache-Control": "no-store"}, "image/jpeg"))

    return app


def _result(result: RideResult) -> Response:
    return _counted(JSONResponse(ride_to_json(result)))


def _counted(response: Response) -> Response:
    count_call(grpc.StatusCode.OK)
    return response


async def _body(request: Request, limit: int, hold: Callable[[int], None]) -> bytes:
    too_large = TooLargeError(f"the body is over the limit of {limit >> 20} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body, clock = bytearray(), asyncio.get_running_loop().time
    try:
        async with asyncio.timeout(_STALL_SECONDS) as stall:
            async for chunk in request.stream():
                stall.reschedule(clock() + _STALL_SECONDS)
                body += chunk
                if len(body) > limit:
                    raise too_large
                hold(len(chunk))
    except TimeoutError:
        raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
    return bytes(body)


def _parse_opening(body: bytes) -> Opening:
    try:
        fields = OpeningBody.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        # Of a union, pydantic would name only the first choice.
        is_contact = error.errors()[0]["loc"][:1] == ("contact",)
        cause = BAD_CONTACT if is_contact else _first_problem(error.errors())
        raise RefusedError(cause) from None
    opening = Opening(
        vehicle_id=fields.vehicle_id,
        cameras=fields.cameras,
        deadline_seconds=fields.deadline_seconds,
    )
    if fields.contact is not None:
        ParseDict(fields.contact, opening.contact)  # type: ignore[arg-type]
    return opening


async def _explain(_request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return error_response(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return failure_response(RefusedError(_first_problem(error.errors())))
        case ClientDisconnect():
            return failure_response(RefusedError("the upload broke off"))
        case _:
            return failure_response(error)


def _first_problem(problems: Sequence[Mapping[str, Any]]) -> str:
    where = ".".join(str(part) for part in problems[0]["loc"])[:80]
    return f"{where or 'the body'}: {problems[0]['msg']}"
