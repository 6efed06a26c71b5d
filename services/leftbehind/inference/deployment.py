"""The change network as a Ray Serve deployment. Pairs that arrive together share a batch."""

import asyncio
import logging
import math
import time
from importlib.util import find_spec
from typing import Any, Literal

import cv2
import ray
from ray import serve
from ray.serve._private import replica as ray_replica
from ray.serve.handle import DeploymentHandle

from leftbehind.inference.stage import find_changes, load_first_look
from leftbehind.models.errors import ModelError
from leftbehind.runtime.errors import SetupError, describe
from leftbehind.runtime.logs import log
from leftbehind.runtime.settings import Settings
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.vision.pair import PhotoPair

Runtime = Literal["onnx", "torch"]
# A serialised Analysis, the before photo and the after photo.
Request = tuple[bytes, bytes, bytes]
# A serialised Analysis, or why this pair failed.
Reply = bytes | str

_APPLICATION = "leftbehind"
_STUCK_SECONDS = 60


class ChangeFinder:
    def __init__(
        self, model: str, runtime: Runtime, threads: int, batch_size: int, loopback_only: bool
    ) -> None:
        if loopback_only:
            _listen_on_loopback()
        cv2.setNumThreads(threads)
        self._first_look = load_first_look(model, runtime, threads)
        self._busy_since: float | None = None
        self._largest_batch = 0
        self.find.set_max_batch_size(batch_size)  # type: ignore[attr-defined]

    # No waiting for company: a batch is whatever came while the last one ran.
    @serve.batch(batch_wait_timeout_s=0)
    async def find(self, requests: list[Request]) -> list[Reply]:
        jobs = [
            (Analysis.FromString(analysis), PhotoPair(before, after))
            for analysis, before, after in requests
        ]
        self._largest_batch = max(self._largest_batch, len(jobs))
        self._busy_since = time.monotonic()
        try:
            outcomes = await asyncio.to_thread(find_changes, jobs, self._first_look)
        finally:
            self._busy_since = None
        return [
            describe(outcome) if isinstance(outcome, Exception) else outcome.SerializeToString()
            for outcome in outcomes
        ]

    async def largest_batch(self) -> int:
        """Also serves as a ping."""
        return self._largest_batch

    async def check_health(self) -> None:
        """Ray Serve replaces a replica whose check raises."""
        if self._busy_since is not None and time.monotonic() - self._busy_since > _STUCK_SECONDS:
            raise RuntimeError("a batch is stuck")


def deploy(settings: Settings) -> DeploymentHandle[Any]:
    """Returns once every replica has loaded the model."""
    gpus: float = ray.cluster_resources().get("GPU", 0)
    runtime = choose_runtime(settings.inference_runtime, gpus > 0, find_spec("torch") is not None)
    replicas = settings.inference_replicas
    # Each replica gets a whole GPU, or an equal share of one.
    gpu_share = 1 / math.ceil(replicas / gpus) if gpus and runtime == "torch" else 0
    deployment = serve.deployment(
        ChangeFinder,
        num_replicas=replicas,
        ray_actor_options={"num_cpus": 1, "num_gpus": math.floor(gpu_share * 1000) / 1000},
        # The default of 5 would cap every batch at 5.
        max_ongoing_requests=4 * settings.batch_size,
        max_constructor_retry_count=1,
        logging_config={"enable_access_log": False},
    )
    application = deployment.bind(
        settings.model,
        runtime,
        settings.threads,
        settings.batch_size,
        loopback_only=settings.ray_address is None,
    )
    logging.getLogger("ray.serve").addFilter(lambda record: record.levelno >= logging.WARNING)
    # Calls come through a handle, so no proxy needs to listen anywhere.
    serve.start(proxy_location="Disabled")
    try:
        handle = serve.run(application, name=_APPLICATION, route_prefix=None)
    except RuntimeError:
        status = serve.status().applications[_APPLICATION]
        # Ray hands over the replica's traceback as text.
        report = "".join(each.message for each in status.deployments.values()) or status.message
        cause = report.rpartition(f"{ModelError.__name__}: ")[2].strip()
        raise SetupError(f"Ray Serve could not load the model: {cause}") from None
    log.info("model deployed", model=settings.model, runtime=runtime, gpus=gpus)
    return handle


def choose_runtime(
    wanted: Literal["auto", "onnx", "torch"], has_gpu: bool, has_torch: bool
) -> Runtime:
    if wanted == "torch" and not has_torch:
        raise SetupError("inference_runtime is torch, which needs the 'gpu' extra")
    if wanted != "auto":
        return wanted
    if has_gpu and not has_torch:
        log.warning("there is a GPU, but using it needs the 'gpu' extra")
    return "torch" if has_gpu and has_torch else "onnx"


def _listen_on_loopback() -> None:
    """Each replica opens a port on every interface, and Ray has no setting to say otherwise."""
    replica: Any = ray_replica
    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, _address: add_port(server, "127.0.0.1:0")
