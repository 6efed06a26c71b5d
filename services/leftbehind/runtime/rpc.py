"""The gRPC server that each service has: the key check, error codes, health and reflection."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from leftbehind.runtime.access import Access, permit
from leftbehind.runtime.answers import Failure, count_call, failure_of
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.tls import Certificate
from leftbehind.v1.key_pb2 import Key
from leftbehind.vision.photos import MAX_PAIR_MESSAGE_BYTES

CallContext = grpc.aio.ServicerContext[Any, Any]
# The key of the call that is being answered.
CALLER: ContextVar[Key] = ContextVar("caller")
# The name to ask for in a liveness probe. An outage is no reason to restart, so it ignores them.
LIVENESS = "liveness"

# Probes cannot send a key, and reflection tells only what the protos do.
_OPEN_SERVICES = (health.SERVICE_NAME, reflection.SERVICE_NAME)
# Otherwise a second server on the same port would silently take half of the calls.
_OWN_PORT = ("grpc.so_reuseport", 0)
# By default, a client that pings a quiet watch more than every five minutes is thrown out.
_PINGS = ("grpc.http2.min_ping_interval_without_data_ms", 10_000)
_SERVING, _NOT_SERVING = (
    health_pb2.HealthCheckResponse.SERVING,
    health_pb2.HealthCheckResponse.NOT_SERVING,
)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class RpcServer:
    def __init__(
        self,
        apis: Sequence[ServiceDescriptor],
        access: Access,
        settings: Settings,
        certificate: Certificate | None,
    ) -> None:
        options = [_OWN_PORT, _PINGS, ("grpc.max_receive_message_length", MAX_PAIR_MESSAGE_BYTES)]
        if settings.linger_seconds:
            # So every client connects anew, to another pod, while this one lingers.
            options.append(("grpc.max_connection_age_ms", int(700 * settings.linger_seconds)))
        self.server = grpc.aio.server(interceptors=[_Gate(access)], options=options)
        self._names = [api.full_name for api in apis]
        reflection.enable_server_reflection([*self._names, *_OPEN_SERVICES], self.server)
        self.addresses = {"grpc": _listen(self.server, settings.host, settings.port, certificate)}
        self._servers = [self.server]
        if settings.health_port is not None:
            # Kubernetes's gRPC probes cannot speak TLS.
            self._servers.append(probed := grpc.aio.server(options=[_OWN_PORT]))
            self.addresses["health"] = _listen(probed, settings.host, settings.health_port, None)
        self._health = health.aio.HealthServicer()
        for server in self._servers:
            health_pb2_grpc.add_HealthServicer_to_server(self._health, server)

    async def start(self) -> None:
        await self._health.set(LIVENESS, _SERVING)
        await self.report_health(False)
        for server in self._servers:
            await server.start()

    async def stop(self) -> None:
        for server in self._servers:
            await server.stop(None)

    async def report_health(self, healthy: bool) -> None:
        for name in ("", *self._names):
            await self._health.set(name, _SERVING if healthy else _NOT_SERVING)


def _listen(server: grpc.aio.Server, host: str, port: int, certificate: Certificate | None) -> str:
    wanted = join_address(host, port)
    try:
        if certificate is None:
            return join_address(host, server.add_insecure_port(wanted))
        return join_address(host, server.add_secure_port(wanted, certificate.grpc_credentials()))
    except RuntimeError:
        raise SetupError(f"cannot listen on {wanted}; is the port in use?") from None


class _Gate(grpc.aio.ServerInterceptor):
    """Checks the key before a request is read, and turns exceptions into status codes."""

    def __init__(self, access: Access) -> None:
        self._access = access

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None:
            return None
        _, service, call = handler_call_details.method.split("/")
        if service in _OPEN_SERVICES:
            return handler
        authorization = dict(handler_call_details.invocation_metadata).get("authorization", "")
        try:
            key = permit(await self._access.identify(str(authorization)), call)
        except Exception as error:
            return grpc.stream_stream_rpc_method_handler(partial(_fail, failure_of(error)))

        async def answer(request: object, context: CallContext) -> object:
            async with _answering(key, context):
                return await (handler.unary_unary or handler.stream_unary)(request, context)

        async def stream(request: object, context: CallContext) -> AsyncIterator[object]:
            async with _answering(key, context):
                async for response in handler.unary_stream(request, context):
                    # A stream can last for days, and its key may be revoked meanwhile.
                    await self._access.identify(str(authorization))
                    yield response

        if handler.response_streaming:
            return handler._replace(unary_stream=stream)
        if handler.request_streaming:
            return handler._replace(stream_unary=answer)
        return handler._replace(unary_unary=answer)


async def _fail(failure: Failure, _requests: object, context: CallContext) -> None:
    hints: tuple[tuple[str, str], ...] = ()
    if failure.retry_seconds is not None:
        # The second is the one that gRPC's own retry policy obeys.
        hints = (
            ("retry-after", str(failure.retry_seconds)),
            ("grpc-retry-pushback-ms", str(1000 * failure.retry_seconds)),
        )
    await context.abort(failure.grpc_code, failure.message, hints)


@asynccontextmanager
async def _answering(key: Key, context: CallContext) -> AsyncIterator[None]:
    CALLER.set(key)
    try:
        yield
    except Exception as error:
        await _fail(failure_of(error), None, context)
    else:
        count_call(grpc.StatusCode.OK)
