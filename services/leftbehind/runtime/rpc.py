"""The gRPC server that each service has: the key check, error codes, health and reflection."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from leftbehind.runtime.credentials import NEEDS_KEY, bears_key
from leftbehind.runtime.errors import (
    FAILED,
    OUTAGES,
    UNAVAILABLE,
    RefusedError,
    SetupError,
    describe,
)
from leftbehind.runtime.logs import log
from leftbehind.runtime.uploads import MAX_PAIR_MESSAGE_BYTES

CallContext = grpc.aio.ServicerContext[Any, Any]

# Probes cannot send a key, and reflection tells only what the protos do.
_OPEN_SERVICES = (health.SERVICE_NAME, reflection.SERVICE_NAME)
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_PAIR_MESSAGE_BYTES),
    # Otherwise a second server on the same port would silently take half of the calls.
    ("grpc.so_reuseport", 0),
)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class RpcServer:
    def __init__(self, api: ServiceDescriptor, api_key: str, host: str, port: int) -> None:
        self.server = grpc.aio.server(interceptors=[_Gate(api_key)], options=_OPTIONS)
        self._name = api.full_name
        self._health = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self.server)
        reflection.enable_server_reflection([self._name, *_OPEN_SERVICES], self.server)
        wanted = join_address(host, port)
        try:
            self.address = join_address(host, self.server.add_insecure_port(wanted))
        except RuntimeError:
            raise SetupError(f"cannot listen on {wanted}; is the port in use?") from None

    async def report_health(self, healthy: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ("", self._name):
            await self._health.set(name, statuses.SERVING if healthy else statuses.NOT_SERVING)


class _Gate(grpc.aio.ServerInterceptor):
    """Checks the key before a request is read, and turns exceptions into status codes."""

    def __init__(self, api_key: str) -> None:
        self._api_key = api_key

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None or handler_call_details.method.split("/")[1] in _OPEN_SERVICES:
            return handler
        metadata = dict(handler_call_details.invocation_metadata)
        if not bears_key(str(metadata.get("authorization", "")), self._api_key):
            return grpc.stream_stream_rpc_method_handler(_refuse)

        async def answer(request: object, context: CallContext) -> object:
            async with _status_codes(context):
                return await handler.unary_unary(request, context)

        async def stream(request: object, context: CallContext) -> AsyncIterator[object]:
            async with _status_codes(context):
                async for response in handler.unary_stream(request, context):
                    yield response

        if handler.response_streaming:
            return handler._replace(unary_stream=stream)
        return handler._replace(unary_unary=answer)


async def _refuse(_requests: object, context: CallContext) -> None:
    await context.abort(grpc.StatusCode.UNAUTHENTICATED, NEEDS_KEY)


@asynccontextmanager
async def _status_codes(context: CallContext) -> AsyncIterator[None]:
    try:
        yield
    except RefusedError as error:
        await context.abort(error.grpc_code, str(error))
    except OUTAGES as error:
        log.warning("a call met an outage", error=describe(error))
        await context.abort(grpc.StatusCode.UNAVAILABLE, UNAVAILABLE)
    except Exception:
        log.exception("a call failed")
        await context.abort(grpc.StatusCode.INTERNAL, FAILED)
