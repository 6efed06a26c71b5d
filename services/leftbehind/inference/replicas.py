"""Calls the Ray Serve replicas, and tells a pair's own failure from an outage of theirs."""

import asyncio
import time
from typing import Any

from ray.exceptions import RayError
from ray.serve.exceptions import RayServeException
from ray.serve.handle import DeploymentHandle

from leftbehind.runtime.errors import OutageError
from leftbehind.v1.analysis_pb2 import Analysis

_CALL_SECONDS = 30
_PING_SECONDS = 5
# Ray Serve replaces a dead replica in seconds. Past this, Ray itself is taken to be broken.
_SILENCE_SECONDS = 120


class PairFailedError(Exception):
    pass


class Replicas:
    def __init__(self, handle: DeploymentHandle[Any]) -> None:
        self._handle = handle
        self._heard_time = time.monotonic()
        self.answering = True

    async def analyse(self, analysis: Analysis, before: bytes, after: bytes) -> Analysis:
        """A replica that dies mid-call counts against the pair, which may be what killed it."""
        if not self.answering:
            raise OutageError("no Ray Serve replica answers")
        request = (analysis.SerializeToString(), before, after)
        try:
            reply = await _answer(self._handle.find.remote(request), _CALL_SECONDS)
        except (TimeoutError, RayServeException):
            if await self._ping():
                raise
            raise OutageError("no Ray Serve replica answers") from None
        if isinstance(reply, str):
            raise PairFailedError(reply)
        return Analysis.FromString(reply)

    async def check(self) -> None:
        """Raises when Ray has been silent for so long that only a restart will help."""
        if not await self._ping() and time.monotonic() - self._heard_time > _SILENCE_SECONDS:
            raise RuntimeError(f"Ray Serve has not answered for {_SILENCE_SECONDS} seconds")

    async def _ping(self) -> bool:
        try:
            await _answer(self._handle.largest_batch.remote(), _PING_SECONDS)
        except (TimeoutError, RayError, RayServeException):
            self.answering = False
        else:
            self.answering, self._heard_time = True, time.monotonic()
        return self.answering


async def _answer(response: Any, seconds: float) -> Any:
    try:
        async with asyncio.timeout(seconds):
            return await response
    except TimeoutError:
        response.cancel()
        raise
