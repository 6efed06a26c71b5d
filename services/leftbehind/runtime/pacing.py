"""Waiting that ends early when the process is told to stop."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from leftbehind.runtime.errors import OUTAGES, describe
from leftbehind.runtime.logs import log

OUTAGE_PAUSE_SECONDS = 0.5


async def pause(stopping: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stopping.wait(), seconds)


async def repeat(
    step: Callable[[], Awaitable[None]], stopping: asyncio.Event, pause_seconds: float = 0
) -> None:
    """Runs `step` until told to stop, and waits out outages, each of which it logs once."""
    failing = False
    while not stopping.is_set():
        try:
            await step()
        except OUTAGES as error:
            if not failing:
                log.warning("waiting out an outage", error=describe(error))
            failing = True
            await pause(stopping, OUTAGE_PAUSE_SECONDS)
        else:
            failing = False
            if pause_seconds:
                await pause(stopping, pause_seconds)
