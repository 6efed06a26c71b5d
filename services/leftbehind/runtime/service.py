"""Runs one service as a process: its gRPC server, its consumers, the timers, and draining."""

import asyncio
import json
import signal
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from redis.asyncio import Redis

from leftbehind.runtime.blobs import Blobs
from leftbehind.runtime.consumer import Consumer, Subscription
from leftbehind.runtime.credentials import api_key
from leftbehind.runtime.errors import OUTAGES
from leftbehind.runtime.logs import log
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.redis_check import check_redis
from leftbehind.runtime.rpc import RpcServer
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.timers import fire_due_timers

_LOCAL_REDIS = "redis://127.0.0.1:6379"
_TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Context:
    """What the runtime lends to a service."""

    settings: Settings
    redis: Redis
    blobs: Blobs
    stopping: asyncio.Event

    @classmethod
    def connect(cls, settings: Settings) -> "Context":
        url = settings.redis_url.get_secret_value() if settings.redis_url else _LOCAL_REDIS
        # Each waiting reader holds a connection, so the pool must not be what limits them.
        redis = Redis.from_url(url, socket_timeout=10, max_connections=4096)
        return cls(settings, redis, Blobs(settings.data_dir / "photos"), asyncio.Event())


@dataclass(frozen=True)
class Service:
    """What a service gives the runtime."""

    api: ServiceDescriptor
    add_servicer: Callable[[grpc.aio.Server], None]
    subscriptions: Sequence[Subscription[Any]]
    # Each runs until the context's `stopping` is set. If one raises, the process ends.
    tasks: Sequence[Callable[[], Awaitable[None]]] = ()
    is_healthy: Callable[[], bool] = lambda: True
    # Where it listens besides gRPC, by protocol.
    addresses: Mapping[str, str] = field(default_factory=dict)


OpenService = Callable[[Context], AbstractAsyncContextManager[Service]]


async def run_service(open_service: OpenService, settings: Settings) -> None:
    """Serves until SIGTERM or SIGINT."""
    context = Context.connect(settings)
    async with context.redis, open_service(context) as service:
        # Only now, because starting Ray installs a handler of its own.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, context.stopping.set)
        await serve(service, context)


async def serve(service: Service, context: Context) -> None:
    """Serves until the context's `stopping` is set, then drains."""
    settings, stopping = context.settings, context.stopping
    rpc = RpcServer(service.api, api_key(settings), settings.host, settings.port)
    service.add_servicer(rpc.server)
    await rpc.report_health(False)
    await rpc.server.start()
    checked = announced = False

    async def tick() -> None:
        nonlocal checked, announced
        try:
            if not checked:
                await check_redis(context.redis)
                checked = True
            # A write, so health also fails on a Redis that answers but is full or read-only.
            await fire_due_timers(context.redis)
        except OUTAGES:
            await rpc.report_health(False)
            raise
        await rpc.report_health(service.is_healthy() and not stopping.is_set())
        if not announced:
            _announce({"grpc": rpc.address, **service.addresses}, settings.ready_file)
            announced = True

    async def stop_rpc() -> None:
        await stopping.wait()
        log.debug("draining")
        await rpc.report_health(False)
        await rpc.server.stop(settings.drain_seconds)

    try:
        await asyncio.gather(
            repeat(tick, stopping, _TICK_SECONDS),
            stop_rpc(),
            *(task() for task in service.tasks),
            *(
                Consumer(subscription, context.redis, settings, stopping).run()
                for subscription in service.subscriptions
            ),
        )
    finally:
        stopping.set()
        await rpc.server.stop(None)


def _announce(addresses: Mapping[str, str], ready_file: Path | None) -> None:
    log.info("listening", **addresses)
    if ready_file is not None:
        draft = ready_file.with_suffix(".draft")
        draft.write_text(json.dumps(addresses))
        draft.replace(ready_file)
