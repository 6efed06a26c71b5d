"""Calls the replicas, and tells a pair's own failure from an outage of theirs."""

import asyncio
import math
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext

import grpc

from leftbehind.runtime import metrics
from leftbehind.runtime.errors import OutageError, describe
from leftbehind.runtime.pacing import pause
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse
from leftbehind.v1.inference_pb2_grpc import InferenceServiceStub

# Reaches one replica. A request with no photos is a ping, and its answer names the model.
Call = Callable[[FindChangesRequest], Awaitable[FindChangesResponse]]

CHECK_SECONDS = 2
_CALL_SECONDS = 30
_PING_SECONDS = 5


class PairFailedError(Exception):
    pass


class Replicas:
    def __init__(self, call: Call, patience_seconds: float = math.inf) -> None:
        """After a silence of that long, `check` ends the process."""
        self._call = call
        self._patience_seconds = patience_seconds
        self._heard_time = self._analysed_time = time.monotonic()
        # The pairs that were in hand when the replicas fell silent, until they succeed.
        self._suspects: set[int] = set()
        self._one_suspect = asyncio.Lock()
        self.answering = asyncio.Event()
        self.model_version = ""

    async def analyse(self, analysis: Analysis, before: bytes, after: bytes) -> Analysis:
        """A pair may be what killed a replica, or only have shared its batch. So those that were
        in hand then go one at a time, and the next death counts against the one that is."""
        request = FindChangesRequest(analysis=analysis, before=before, after=after)
        mark = zlib.crc32(after, zlib.crc32(before))
        is_suspect = mark in self._suspects
        # A short outage is waited out here, since each new attempt fetches the photos again.
        await pause(self.answering, _PING_SECONDS)
        async with self._one_suspect if is_suspect else nullcontext():
            if not self.answering.is_set():
                raise OutageError("no replica answers")
            try:
                response = await self._ask(request, _CALL_SECONDS)
            except Exception:
                try:
                    await self._ping()
                except OutageError:
                    if not is_suspect:
                        self._suspects.add(mark)
                        raise
                raise
        self._analysed_time = time.monotonic()
        self._suspects.discard(mark)
        metrics.BATCH_SIZE.observe(response.batch_size)
        return response.analysis

    async def check(self) -> None:
        silent_seconds = time.monotonic() - self._heard_time
        if silent_seconds > self._patience_seconds:
            raise RuntimeError(f"Ray Serve has not answered for {silent_seconds:.0f} seconds")
        # Busy replicas prove themselves, and a ping would only wait behind their work.
        if not self.answering.is_set() or silent_seconds > CHECK_SECONDS:
            await self._ping()

    async def _ping(self) -> None:
        try:
            await self._ask(FindChangesRequest(), _PING_SECONDS)
        except Exception as error:
            self.answering.clear()
            raise OutageError(f"no replica answers ({describe(error)})") from None

    async def _ask(self, request: FindChangesRequest, seconds: float) -> FindChangesResponse:
        """Gives up after that long in which no pair at all was answered, so that a queue in front
        of too few replicas fails nothing."""
        calling = asyncio.ensure_future(self._call(request))
        try:
            left = seconds
            while left > 0 and not (await asyncio.wait([calling], timeout=left))[0]:
                left = self._analysed_time + seconds - time.monotonic()
            if not calling.done():
                raise TimeoutError
        finally:
            calling.cancel()
        response = calling.result()
        self.answering.set()
        self._heard_time = time.monotonic()
        self.model_version = response.analysis.model or response.analysis.result.model
        return response


@asynccontextmanager
async def through_proxy(address: str, key: str) -> AsyncIterator[Call]:
    """For replicas that somebody else has deployed, as KubeRay does, behind Serve's gRPC proxy."""
    options = [
        ("grpc.enable_http_proxy", 0),
        ("grpc.max_reconnect_backoff_ms", 2000),
        ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ]
    async with grpc.aio.insecure_channel(address, options) as channel:
        stub = InferenceServiceStub(channel)

        async def call(request: FindChangesRequest) -> FindChangesResponse:
            try:
                return await stub.FindChanges(
                    request, metadata=[("authorization", f"Bearer {key}")]
                )
            except grpc.aio.AioRpcError as error:
                raise PairFailedError(f"{error.code().name}: {error.details()}") from None

        yield call
