"""The HTTP server behind capture's API, the console and each service's metrics."""

import asyncio
import math
import socket
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from email.utils import mktime_tz, parsedate_tz

import uvicorn
from prometheus_client import Metric
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leftbehind.runtime import metrics
from leftbehind.runtime.access import Access, permit
from leftbehind.runtime.answers import failure_of
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.rpc import CALLER, join_address

# Longer than load balancers keep an idle connection, so that they are the ones to close it.
_KEEP_ALIVE_SECONDS = 75


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The runtime owns the signals."""
        return nullcontext()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=1024, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SetupError(f"cannot listen on {join_address(host, port)}: {cause}") from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve_http(
    app: ASGIApp,
    listener: socket.socket,
    tls: ssl.SSLContext | None,
    context: Context,
) -> None:
    """Serves until the context's `stopping` is set."""
    config = uvicorn.Config(
        _Farewell(app, context.leaving),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=math.ceil(context.settings.drain_seconds),
    )
    config.load()
    config.ssl = tls
    server = _Server(config)

    async def stop() -> None:
        await context.stopping.wait()
        server.should_exit = True

    await asyncio.gather(server.serve([listener]), stop())


def error_response(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)


def failure_response(error: Exception) -> Response:
    failure, headers = failure_of(error), {}
    if failure.retry_seconds is not None:
        headers["Retry-After"] = str(failure.retry_seconds)
    if failure.http_status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return error_response(failure.http_status, failure.message, headers)


def retry_after_seconds(header: str) -> float:
    """Up to a day. Nothing, for a header that is neither seconds nor a date."""
    try:
        seconds = float(header)
    except ValueError:
        moment = parsedate_tz(header)
        seconds = mktime_tz(moment) - time.time() if moment and 0 < moment[0] < 9999 else 0
    return min(seconds, 86400) if seconds > 0 else 0


class MetricsPage:
    def __init__(self, gauges: Callable[[], Awaitable[list[Metric]]]) -> None:
        self._gauges = gauges

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            permit(CALLER.get(), "GetMetrics")
            page = await asyncio.to_thread(metrics.exposition, await self._gauges())
            response = Response(page, media_type=metrics.CONTENT_TYPE)
        except Exception as error:
            response = failure_response(error)
        await response(scope, receive, send)


class KeyGate:
    """Comes before routing, so that no body is read for a caller without a key.

    The app finds the caller's key in CALLER.
    """

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            CALLER.set(await self._access.identify(Headers(scope=scope).get("authorization", "")))
        except Exception as error:
            app = failure_response(error)
        await app(scope, receive, send)


class _Farewell:
    """Has each client connect anew, to another pod, so that none is cut off mid-request."""

    def __init__(self, app: ASGIApp, leaving: asyncio.Event) -> None:
        self._app = app
        self._leaving = leaving

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_farewell(message: Message) -> None:
            if self._leaving.is_set() and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        await self._app(scope, receive, send_with_farewell)
