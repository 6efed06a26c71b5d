import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any

# Only stops a broken test from hanging. No test depends on how long anything takes.
PATIENCE_SECONDS = 180


def until(check: Callable[[], Any]) -> Any:
    """The first true value that `check` returns."""
    end_time = time.monotonic() + PATIENCE_SECONDS
    while not (value := check()):
        assert time.monotonic() < end_time, "gave up waiting"
        time.sleep(0.05)
    return value


async def eventually(check: Callable[[], Any]) -> Any:
    """Like `until`, for a check that may be a coroutine."""
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            value = check()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)
