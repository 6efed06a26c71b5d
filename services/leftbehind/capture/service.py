"""The capture service: both APIs, and the consumer that deletes photos."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext
from functools import partial

import uvicorn

from leftbehind.capture.grpc_api import CaptureServicer
from leftbehind.capture.http_api import http_api
from leftbehind.capture.photos import deletions
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.rpc import join_address
from leftbehind.runtime.service import Context, Service
from leftbehind.v1.capture_pb2 import DESCRIPTOR
from leftbehind.v1.capture_pb2_grpc import add_CaptureServiceServicer_to_server


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    host = context.settings.host
    with _listen(host, context.settings.http_port) as listener:
        yield Service(
            DESCRIPTOR.services_by_name["CaptureService"],
            partial(add_CaptureServiceServicer_to_server, CaptureServicer(context)),
            [deletions(context)],
            tasks=[partial(_serve_http, context, listener)],
            addresses={"http": join_address(host, listener.getsockname()[1])},
        )


class _HttpServer(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The runtime owns the signals."""
        return nullcontext()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SetupError(f"cannot listen on {join_address(host, port)}: {cause}") from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve_http(context: Context, listener: socket.socket) -> None:
    server = _HttpServer(
        uvicorn.Config(
            http_api(context),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=math.ceil(context.settings.drain_seconds),
        )
    )

    async def stop() -> None:
        await context.stopping.wait()
        server.should_exit = True

    await asyncio.gather(server.serve([listener]), stop())
