"""Runs one service as a process: its servers, its consumers, the timers, and draining."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from prometheus_client import Metric
from starlette.types import ASGIApp

from leftbehind.allocator import release_freed_memory
from leftbehind.runtime.access import Access
from leftbehind.runtime.consumer import Consumer, Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES
from leftbehind.runtime.health import Health
from leftbehind.runtime.http import KeyGate, MetricsPage, listen, serve_http
from leftbehind.runtime.logs import log
from leftbehind.runtime.pacing import pause, repeat
from leftbehind.runtime.rpc import RpcServer, join_address
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.tls import Certificate

_TICK_SECONDS, _STARTING_TICK_SECONDS = 0.5, 0.05
_CERTIFICATE_SECONDS = 2
_RELEASE_SECONDS = 5


async def _no_gauges() -> list[Metric]:
    return []


@dataclass(frozen=True)
class Site:
    """Pages for browsers, which bring no API key and no certificate."""

    name: str
    app: ASGIApp
    host: str
    port: int


@dataclass(frozen=True)
class Service:
    """What a service gives the runtime."""

    # The first one names the service, or else its first site does.
    apis: Sequence[ServiceDescriptor]
    add_servicers: Callable[[grpc.aio.Server], None]
    subscriptions: Sequence[Subscription[Any]]
    # Each runs until the context's `stopping` is set. If one raises, the process ends.
    tasks: Sequence[Callable[[], Awaitable[None]]] = ()
    # Why it cannot do its work just now, if it cannot.
    obstacle: Callable[[], str] = lambda: ""
    # What needs attention, though it can work on.
    problems: Callable[[], list[str]] = list
    model_version: Callable[[], str] = lambda: ""
    http_api: ASGIApp | None = None
    sites: Sequence[Site] = ()
    # Metrics that are read when Prometheus asks.
    gauges: Callable[[], Awaitable[list[Metric]]] = _no_gauges

    @property
    def name(self) -> str:
        if not self.apis:
            return self.sites[0].name
        return str(self.apis[0].name).removesuffix("Service").lower()


OpenService = Callable[[Context], AbstractAsyncContextManager[Service]]


async def run_service(open_service: OpenService, settings: Settings) -> None:
    """Serves until SIGTERM or SIGINT."""
    context = Context.connect(settings)
    async with context.redis, open_service(context) as service:
        # Only now, because starting Ray installs a handler of its own.
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, context.leaving.set)
        await serve(service, context)


async def serve(service: Service, context: Context) -> None:
    """Serves until the context's `leaving` is set, then lingers, then drains."""
    settings, stopping = context.settings, context.stopping
    access, certificate = Access(settings, context.redis), Certificate.of(settings)
    rpc = RpcServer(service.apis, access, settings, certificate)
    service.add_servicers(rpc.server)
    addresses = dict(rpc.addresses)
    consumers = [
        Consumer(each, context.redis, settings, stopping) for each in service.subscriptions
    ]
    health = Health(service, context, rpc, addresses, consumers)

    async def work() -> None:
        while not health.is_checked and not stopping.is_set():
            await pause(stopping, _STARTING_TICK_SECONDS)
        await asyncio.gather(
            *(task() for task in service.tasks), *(consumer.run() for consumer in consumers)
        )

    async def tick() -> None:
        await health.tick()
        await pause(stopping, _TICK_SECONDS if health.is_announced else _STARTING_TICK_SECONDS)

    async def renew_certificate() -> None:
        if certificate is not None:
            await repeat(certificate.renew, stopping, _CERTIFICATE_SECONDS)

    async def release_memory() -> None:
        release_freed_memory()

    async def leave() -> None:
        await context.leaving.wait()
        await rpc.report_health(False)
        # Kubernetes goes on sending calls to a pod for a moment after it has told it to stop.
        await pause(stopping, settings.linger_seconds)
        log.debug("draining")
        stopping.set()
        await rpc.server.stop(settings.drain_seconds)

    with ExitStack() as sockets:
        sites, pages = list(service.sites), []
        for name, app, port in (
            ("http", service.http_api, settings.http_port),
            ("metrics", MetricsPage(service.gauges), settings.metrics_port),
        ):
            if app is not None and port is not None:
                sites.append(Site(name, KeyGate(app, access), settings.host, port))
        for site in sites:
            listener = sockets.enter_context(listen(site.host, site.port))
            addresses[site.name] = join_address(site.host, listener.getsockname()[1])
            # Prometheus has its key, and needs no certificate.
            tls = certificate.http_context(mutual=site.name == "http") if certificate else None
            pages.append((site.app, listener, tls))
        await rpc.start()
        try:
            await asyncio.gather(
                leave(),
                repeat(tick, stopping),
                repeat(context.blobs.check, stopping, _TICK_SECONDS),
                renew_certificate(),
                repeat(release_memory, stopping, _RELEASE_SECONDS),
                *(serve_http(*page, context) for page in pages),
                work(),
            )
            with suppress(*OUTAGES):
                await health.presence.leave()
        finally:
            stopping.set()
            await rpc.stop()
