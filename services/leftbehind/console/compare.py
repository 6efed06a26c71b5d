"""The page on which two photos are dropped. It is a dry run, and keeps nothing."""

import asyncio
import base64

from starlette.datastructures import UploadFile
from starlette.responses import Response

from leftbehind.console.case_pages import Pair
from leftbehind.console.guard import FORM_BYTES
from leftbehind.console.rendering import for_viewing
from leftbehind.console.visit import Page, Visit
from leftbehind.runtime.dry_run import dry_run
from leftbehind.runtime.errors import OutageError, OverloadError, RefusedError
from leftbehind.runtime.load import NEW_RIDES_FULLNESS, fullest, read_fullness
from leftbehind.vision.photos import MAX_PHOTO_BYTES, PhotoError

PATIENCE_SECONDS = 60


async def compare_page(visit: Visit) -> Response:
    return visit.page("compare", result=None, error="", most_bytes=MAX_PHOTO_BYTES)


async def compare(visit: Visit) -> Response:
    values = {"result": None, "error": "", "most_bytes": MAX_PHOTO_BYTES}
    try:
        async with visit.comparing:
            return visit.page("compare", 200, **values | await _compared(visit))
    except RefusedError as error:
        return visit.page("compare", error.http_status, **values | {"error": str(error)})


async def _compared(visit: Visit) -> dict[str, object]:
    fullness, cause = fullest(await read_fullness(visit.context))
    if fullness >= NEW_RIDES_FULLNESS:
        raise OverloadError(cause)
    photos = {side: await _photo(visit, side) for side in ("before", "after")}
    before, after = [await _inlined(visit, side, photo) for side, photo in photos.items()]
    running = dry_run(visit.context, photos["before"], photos["after"])
    try:
        result = await asyncio.wait_for(running, PATIENCE_SECONDS)
    except TimeoutError:
        raise OutageError("no result came for a dry run") from None
    marks = [(each, "quiet") for each in (*result.moved, *result.removed)]
    marks += [(each, "chosen") for each in result.items]
    return {"result": result, "pair": Pair(before, after, result.width, result.height, marks)}


async def _photo(visit: Visit, side: str) -> bytes:
    if not isinstance(upload := visit.form.get(side), UploadFile) or not upload.filename:
        raise RefusedError(f"choose the {side} photo")
    return await upload.read()


async def _inlined(visit: Visit, side: str, photo: bytes) -> str:
    try:
        async with visit.pictures.decoding:
            jpeg = await asyncio.to_thread(for_viewing, photo)
    except PhotoError as error:
        raise RefusedError(f"{side} photo: {error}") from None
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


PAGES = [
    Page("GET", "/compare", compare_page),
    Page("POST", "/compare", compare, form_bytes=2 * MAX_PHOTO_BYTES + FORM_BYTES),
]
