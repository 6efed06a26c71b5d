"""Single services in the test's own event loop, on real sockets and a real Redis."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.runtime.blobs.stores import open_blobs
from leftbehind.runtime.consumer import Consumer, Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.service import OpenService, serve
from leftbehind.runtime.timers import fire_due_timers
from tests.support.waiting import eventually


def with_settings(context: Context, **changes: object) -> Context:
    """The same Redis and photos, as another process would see them."""
    settings = context.settings.model_validate({**dict(context.settings), **changes})
    return Context(settings, context.redis, open_blobs(settings, context.redis))


async def _stop(context: Context, running: asyncio.Future[object]) -> None:
    context.leaving.set()
    context.stopping.set()
    # Spares each test the second for which a consumer's last read would wait.
    while not running.done():
        for client in await context.redis.client_list():
            if client["cmd"] == "xreadgroup":
                await context.redis.client_unblock(client["id"])
        await asyncio.wait([running], timeout=0.02)
    await running


@asynccontextmanager
async def consuming(context: Context, subscription: Subscription) -> AsyncIterator[None]:
    context = with_settings(context)
    running = asyncio.gather(
        Consumer(subscription, context.redis, context.settings, context.stopping).run(),
        repeat(lambda: fire_due_timers(context.redis), context.stopping, 0.02),
    )
    try:
        yield
    finally:
        await _stop(context, running)


@asynccontextmanager
async def serving(
    open_service: OpenService, context: Context, **settings: object
) -> AsyncIterator[dict[str, str]]:
    """Gives the service's addresses, by protocol."""
    ready_file = context.settings.data_dir / f"{open_service.__module__}.json"
    ready_file.unlink(missing_ok=True)
    context = with_settings(context, ready_file=ready_file, **settings)
    async with open_service(context) as service:
        running = asyncio.create_task(serve(service, context))
        try:
            await eventually(lambda: ready_file.exists() or running.done())
            yield json.loads(ready_file.read_text())
        finally:
            await _stop(context, running)


def stored_photos(context: Context) -> list[str]:
    return [file.name for file in (context.settings.data_dir / "photos").glob("*/*")]
