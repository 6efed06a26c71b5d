"""Capture's HTTP calls. Every failure is JSON with one field, `error`."""

import codecs
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from google.protobuf.json_format import ParseDict
from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from leftbehind.capture import intake
from leftbehind.rides.public import ride_to_json
from leftbehind.runtime.credentials import NEEDS_KEY, api_key, bears_key
from leftbehind.runtime.errors import (
    FAILED,
    OUTAGES,
    UNAVAILABLE,
    RefusedError,
    TooLargeError,
    describe,
)
from leftbehind.runtime.logs import log
from leftbehind.runtime.service import Context
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening
from leftbehind.vision.photos import MAX_PHOTO_BYTES

_MAX_OPENING_BYTES = 2**20


class OpeningBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    vehicle_id: str
    cameras: list[str]
    contact: str | dict[str, str] | None = None
    deadline_seconds: float | None = None


def http_api(context: Context) -> FastAPI:
    # No documentation pages: they would load scripts from the internet.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_middleware(_RequireKey, key=api_key(context.settings))
    expected = (RefusedError, HTTPException, RequestValidationError, ClientDisconnect, *OUTAGES)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _explain)

    @app.put("/v1/rides/{ride}")
    async def open_ride(ride: str, request: Request) -> Response:
        # Read as JSON whatever its Content-Type, since `curl -d` calls it a form.
        opening = _parse_opening(await _body(request, _MAX_OPENING_BYTES))
        return JSONResponse(ride_to_json(await intake.open_ride(context, ride, opening)))

    @app.put("/v1/rides/{ride}/photos/{camera}/{phase}")
    async def add_photo(
        ride: str, camera: str, phase: Literal["before", "after"], request: Request, take: int = 1
    ) -> Response:
        when = PHASE_BEFORE if phase == "before" else PHASE_AFTER
        photo = await _body(request, MAX_PHOTO_BYTES)
        result = await intake.add_photo(context, ride, camera, when, take, photo)
        return JSONResponse(ride_to_json(result))

    @app.get("/v1/rides/{ride}")
    async def get_ride(ride: str) -> Response:
        return JSONResponse(ride_to_json(await intake.get_result(context, ride)))

    @app.get("/v1/rides/{ride}/items/{index}/picture")
    async def get_item_picture(ride: str, index: int, revision: int | None = None) -> Response:
        jpeg = await intake.get_item_picture(context, ride, index, revision)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "no-store"})

    return app


class _RequireKey:
    """Comes before routing, so that no body is read for a caller without the key."""

    def __init__(self, app: ASGIApp, key: str) -> None:
        self._app = app
        self._key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_key = bears_key(Headers(scope=scope).get("authorization", ""), self._key)
        answer = self._app if has_key else _error(401, NEEDS_KEY, {"WWW-Authenticate": "Bearer"})
        await answer(scope, receive, send)


async def _body(request: Request, limit: int) -> bytes:
    too_large = TooLargeError(f"the body is over the limit of {limit >> 20} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _parse_opening(body: bytes) -> Opening:
    try:
        fields = OpeningBody.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        # Of a union, pydantic would name only the first choice.
        is_contact = error.errors()[0]["loc"][:1] == ("contact",)
        cause = intake.BAD_CONTACT if is_contact else _first_problem(error.errors())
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
        case RefusedError():
            return _error(error.http_status, str(error))
        case HTTPException():
            return _error(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _error(400, _first_problem(error.errors()))
        case ClientDisconnect():
            return _error(400, "the upload broke off")
        case _ if isinstance(error, OUTAGES):
            log.warning("a call met an outage", error=describe(error))
            return _error(503, UNAVAILABLE, {"Retry-After": "1"})
        case _:
            # Starlette raises it again after this answer, and uvicorn logs it.
            return _error(500, FAILED)


def _first_problem(problems: Sequence[Mapping[str, Any]]) -> str:
    where = ".".join(str(part) for part in problems[0]["loc"])[:80]
    return f"{where or 'the body'}: {problems[0]['msg']}"


def _error(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)
