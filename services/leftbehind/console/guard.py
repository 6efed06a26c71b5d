"""What holds for every request to either site: its headers, its origin and its size."""

import asyncio

from starlette.datastructures import FormData, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leftbehind.runtime.errors import ForbiddenError, RefusedError, TooLargeError

FORM_BYTES = 2**16
FORGED = "that form did not come from this site, or is too old: reload the page and try again"
_STALL_SECONDS = 60
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data: blob:; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "x-content-type-options": "nosniff",
    # With no-referrer, a form's Origin would be "null".
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-robots-tag": "noindex",
    "cache-control": "no-store",
}


def guarded(app: ASGIApp) -> ASGIApp:
    async def with_headers(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await app(scope, receive, send_with_headers)

    return with_headers


def check_origin(request: Request, own_url: str | None) -> None:
    """Browsers send Sec-Fetch-Site only over HTTPS and to localhost, and Origin everywhere."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site is not None:
        is_ours = site in ("same-origin", "none")
    else:
        host = request.headers.get("host")
        is_ours = origin in (None, own_url, f"http://{host}", f"https://{host}")
    if not is_ours:
        raise ForbiddenError(FORGED)


async def read_form(request: Request, limit: int = FORM_BYTES) -> FormData:
    too_large = TooLargeError("that is more than this form takes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    left = limit

    async def receive() -> Message:
        nonlocal left
        message = await asyncio.wait_for(request.receive(), _STALL_SECONDS)
        if (left := left - len(message.get("body", b""))) < 0:
            raise too_large
        return message

    try:
        return await Request(request.scope, receive).form(max_files=2, max_fields=100)
    except (TimeoutError, ClientDisconnect):
        raise RefusedError("the upload broke off") from None
    except (HTTPException, MultiPartException, ValueError):
        raise RefusedError("the form cannot be read") from None


def text_in(form: FormData, name: str) -> str:
    value = form.get(name, "")
    return value if isinstance(value, str) else ""


def number_in(text: str) -> int:
    """0, which numbers nothing, for a text that is no small number."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 7 else 0
