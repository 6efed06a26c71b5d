"""The change network as a Ray Serve replica. Pairs that arrive together share a batch."""

import asyncio
import os
import time
from typing import Any

import grpc
from ray import serve
from ray.serve._private import replica as ray_replica
from ray.serve.grpc_util import RayServegRPCContext

from leftbehind.inference.finder import Finder
from leftbehind.inference.stage import Runtime
from leftbehind.runtime.access import bears_key
from leftbehind.runtime.settings import PREFIX
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse

_STUCK_SECONDS = 60


class ChangeFinder:
    def __init__(
        self,
        model: str,
        runtime: Runtime,
        threads: int,
        batch_size: int,
        loopback_only: bool = False,
    ) -> None:
        if loopback_only:
            _listen_on_loopback()
        self._finder = Finder(model, runtime, threads)
        self._busy_since: float | None = None
        self._find_together.set_max_batch_size(batch_size)  # type: ignore[attr-defined]

    async def find(self, request: bytes) -> bytes | str:
        """For a handle: a serialised request in, and the response, or why it failed, out."""
        outcome = await self._find(FindChangesRequest.FromString(request))
        return outcome if isinstance(outcome, str) else outcome.SerializeToString()

    async def FindChanges(
        self, request: FindChangesRequest, grpc_context: RayServegRPCContext
    ) -> FindChangesResponse:
        """For Serve's gRPC proxy, which lets anybody in."""
        # Not an argument, since those show in the RayService and on Ray's dashboard.
        key = os.environ.get(f"{PREFIX}INFERENCE_KEY")
        authorization = dict(grpc_context.invocation_metadata()).get("authorization", "")
        if not key or not bears_key(authorization, key):
            code, details = grpc.StatusCode.UNAUTHENTICATED, "this call needs the inference key"
        elif isinstance(outcome := await self._find(request), str):
            code, details = grpc.StatusCode.INTERNAL, outcome
        else:
            return outcome
        grpc_context.set_code(code)
        grpc_context.set_details(details)
        return FindChangesResponse()

    async def check_health(self) -> None:
        """Ray Serve replaces a replica whose check raises."""
        if self._busy_since is not None and time.monotonic() - self._busy_since > _STUCK_SECONDS:
            raise RuntimeError("a batch is stuck")

    async def _find(self, request: FindChangesRequest) -> FindChangesResponse | str:
        if (pong := self._finder.answer_ping(request)) is not None:
            return pong
        outcome: FindChangesResponse | str = await self._find_together(request)  # type: ignore[call-overload,unused-ignore]
        return outcome

    # No waiting for company: a batch is whatever came while the last one ran.
    @serve.batch(batch_wait_timeout_s=0)
    async def _find_together(
        self, requests: list[FindChangesRequest]
    ) -> list[FindChangesResponse | str]:
        self._busy_since = time.monotonic()
        try:
            return await asyncio.to_thread(self._finder.answer, requests)
        finally:
            self._busy_since = None


def _listen_on_loopback() -> None:
    """Each replica opens a port on every interface, and Ray has no setting to say otherwise."""
    replica: Any = ray_replica
    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, _address: add_port(server, "127.0.0.1:0")
