"""The change network as a Ray Serve replica. Pairs that arrive together share a batch."""

import asyncio
import os
import tempfile
import time
from pathlib import Path
from typing import Any, Literal

import cv2
import grpc
from ray import serve
from ray.serve._private import replica as ray_replica
from ray.serve.grpc_util import RayServegRPCContext

from leftbehind.inference.stage import check_first_look, find_changes, load_first_look
from leftbehind.runtime.access import bears_key
from leftbehind.runtime.errors import describe
from leftbehind.runtime.model_source import fetched_model
from leftbehind.runtime.settings import PREFIX
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse
from leftbehind.vision.pair import PhotoPair

Runtime = Literal["onnx", "torch"]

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
        cv2.setNumThreads(threads)
        with fetched_model(model, Path(tempfile.gettempdir())) as fetched:
            self._first_look = load_first_look(fetched, runtime, threads)
        check_first_look(self._first_look)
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
        if not request.before and not request.after:
            return FindChangesResponse(analysis=Analysis(model=self._first_look.version))
        outcome: FindChangesResponse | str = await self._find_together(request)  # type: ignore[call-overload,unused-ignore]
        return outcome

    # No waiting for company: a batch is whatever came while the last one ran.
    @serve.batch(batch_wait_timeout_s=0)
    async def _find_together(
        self, requests: list[FindChangesRequest]
    ) -> list[FindChangesResponse | str]:
        jobs = [(each.analysis, PhotoPair(each.before, each.after)) for each in requests]
        self._busy_since = time.monotonic()
        try:
            outcomes = await asyncio.to_thread(find_changes, jobs, self._first_look)
        finally:
            self._busy_since = None
        return [
            describe(outcome)
            if isinstance(outcome, Exception)
            else FindChangesResponse(analysis=outcome, batch_size=len(jobs))
            for outcome in outcomes
        ]


def _listen_on_loopback() -> None:
    """Each replica opens a port on every interface, and Ray has no setting to say otherwise."""
    replica: Any = ray_replica
    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, _address: add_port(server, "127.0.0.1:0")
