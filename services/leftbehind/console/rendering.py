"""Pages from templates, in which every value is escaped, and pictures from photos."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from leftbehind.results import reason_name, verdict_name
from leftbehind.rides.case import KINDS, answer_name, ride_time, stamp_of, state_name
from leftbehind.rides.deliveries import progress_name
from leftbehind.rides.pictures import has_picture
from leftbehind.runtime.errors import NotFoundError
from leftbehind.v1.case_pb2 import Act
from leftbehind.v1.result_pb2 import Item
from leftbehind.vehicle_json import fault_name
from leftbehind.vision.photos import PhotoError, decode, encode_jpeg

STATIC = Path(__file__).parent / "static"
VIEWING_SIDE = 1600


def url(*parts: object, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return "/" + "/".join(quote(str(part), safe="") for part in parts) + (given and f"?{given}")


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _svg_path(item: Item) -> str:
    return " ".join(f"M{' '.join(map(str, ring.xy))}Z" for ring in item.outline)


_TEMPLATES = Environment(
    loader=PackageLoader("leftbehind.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"url": url, "KINDS": KINDS, "has_picture": has_picture}
_TEMPLATES.filters |= {
    "act": lambda act: Act.Name(act).removeprefix("ACT_").lower(),
    "answer": answer_name,
    "fault": fault_name,
    "progress": progress_name,
    "reason": reason_name,
    "ride_time": ride_time,
    "sentence": sentence,
    "stamp": stamp_of,
    "state": state_name,
    "svg_path": _svg_path,
    "verdict": verdict_name,
    "words": lambda name: name.replace("_", " "),
}


def render(template: str, status: int = 200, **values: object) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status)


def for_viewing(photo: bytes) -> bytes:
    """Upright, in a format that browsers show, and without the place that its EXIF may give."""
    return encode_jpeg(decode(photo, VIEWING_SIDE))


class Pictures:
    def __init__(self, at_once: int) -> None:
        # Decoding the largest photo takes over half a gigabyte.
        self.decoding = asyncio.Semaphore(at_once)

    async def response(
        self,
        request: Request,
        identity: object,
        load: Callable[[], Awaitable[bytes | None]],
        make: Callable[[bytes], bytes],
    ) -> Response:
        """A browser may keep the picture, but must ask again each time that it shows it."""
        tag = f'"{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}"'
        headers = {"etag": tag, "cache-control": "private, no-cache"}
        if request.headers.get("if-none-match") == tag:
            return Response(status_code=304, headers=headers)
        async with self.decoding:
            if (photo := await load()) is None:
                raise NotFoundError("that photo has been deleted")
            try:
                jpeg = await asyncio.to_thread(make, photo)
            except PhotoError as error:
                raise NotFoundError(str(error)) from None
        return Response(jpeg, headers=headers, media_type="image/jpeg")
