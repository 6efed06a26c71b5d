"""One request from a member of staff, as the pages see it."""

import asyncio
import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from leftbehind.console.guard import FORGED, FORM_BYTES, text_in
from leftbehind.console.rendering import Pictures, render
from leftbehind.console.sessions import Sessions
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ForbiddenError

TOKEN_COOKIE = "leftbehind-form"
# The pages' script sets it.
ZONE_COOKIE = "leftbehind-zone"


@dataclass
class Visit:
    request: Request
    context: Context
    sessions: Sessions
    pictures: Pictures
    # Held while a pair that was dropped on the console is in memory.
    comparing: asyncio.Semaphore
    user: str = ""
    form: FormData = field(default_factory=FormData)

    @cached_property
    def token(self) -> str:
        """Each form repeats this cookie, which no other site can read."""
        held = self.request.cookies.get(TOKEN_COOKIE, "")
        return held if re.fullmatch("[0-9a-f]{32}", held) else secrets.token_hex(16)

    @cached_property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(self.request.cookies.get(ZONE_COOKIE, "")[:64])
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return UTC

    @property
    def is_by_script(self) -> bool:
        return self.request.headers.get("x-requested-with") == "fetch"

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "").strip()

    def field(self, name: str) -> str:
        return text_in(self.form, name)

    def check_token(self) -> None:
        if not hmac.compare_digest(self.field("token").encode(), self.token.encode()):
            raise ForbiddenError(FORGED)

    def when(self, moment: float, seconds: bool = False) -> str:
        local = datetime.fromtimestamp(moment, self.zone)
        return f"{local.day} {local:%b %H:%M}" + (f":{local:%S}" if seconds else "")

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        response = render(template, status, visit=self, **values)
        if self.token != self.request.cookies.get(TOKEN_COOKIE):
            self.set_cookie(response, TOKEN_COOKIE, self.token)
        return response

    def go_to(self, location: str) -> Response:
        if self.is_by_script:
            return JSONResponse({"location": location})
        return RedirectResponse(location, 303)

    def set_cookie(self, response: Response, name: str, value: str) -> None:
        request = self.request
        # A proxy may have taken the TLS off. The browser's Origin says so, whatever the proxy.
        hints = request.url.scheme, *map(request.headers.get, ("x-forwarded-proto", "origin"))
        is_secure = any(hint and hint.startswith("https") for hint in hints)
        response.set_cookie(name, value, httponly=True, samesite="lax", secure=is_secure)


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    handle: Callable[[Visit], Awaitable[Response]]
    needs_login: bool = True
    form_bytes: int = FORM_BYTES
