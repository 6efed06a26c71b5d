"""Reads the bodies of requests within their limits, and writes those of answers.

FastAPI would read a body whole before any limit or role is checked, so the routes take the request
itself, and describe their bodies with `takes`.
"""

import asyncio
import codecs
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import grpc
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from leftbehind.capture.door import Door
from leftbehind.capture.openings import BAD_CONTACT
from leftbehind.runtime.answers import count_call
from leftbehind.runtime.errors import RefusedError, TooLargeError
from leftbehind.runtime.rpc import CALLER

B = TypeVar("B", bound=BaseModel)

_MAX_JSON_BYTES = 2**20
# An upload that stalls for this long gives up the memory that it holds.
_STALL_SECONDS = 60
_FILE = {"schema": {"type": "string", "format": "binary"}}
TAKES_PHOTO = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}
GIVES_JPEG: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"content": {"image/jpeg": _FILE}}},
}


def takes(body: type[BaseModel]) -> dict[str, Any]:
    schema = body.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return inlined(parts[node["$ref"].rpartition("/")[2]])
        return (
            {key: inlined(each) for key, each in node.items()} if isinstance(node, dict) else node
        )

    content = {"application/json": {"schema": inlined(schema)}}
    return {"requestBody": {"required": True, "content": content}}


async def read_body(request: Request, limit: int, hold: Callable[[int], None]) -> bytes:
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


async def read_json(request: Request, kind: type[B], door: Door) -> B:
    """Whatever its Content-Type, since `curl -d` calls it a form."""
    with door.holding(CALLER.get().vehicle_id) as hold:
        body = await read_body(request, _MAX_JSON_BYTES, hold)
    try:
        return kind.model_validate_json(body.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise RefusedError(first_problem(error.errors())) from None


def first_problem(problems: Sequence[Mapping[str, Any]]) -> str:
    if problems[0]["loc"][:1] == ("contact",):
        # Of a union, pydantic would name only the first choice.
        return BAD_CONTACT
    where = ".".join(str(part) for part in problems[0]["loc"])[:80]
    return f"{where or 'the body'}: {problems[0]['msg']}"


def as_json(content: object) -> Response:
    return _counted(JSONResponse(content))


def as_jpeg(jpeg: bytes) -> Response:
    return _counted(Response(jpeg, 200, {"Cache-Control": "no-store"}, "image/jpeg"))


def done() -> Response:
    return _counted(Response(status_code=204))


def _counted(response: Response) -> Response:
    count_call(grpc.StatusCode.OK)
    return response
