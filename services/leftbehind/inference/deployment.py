"""Deploys the replicas on Ray Serve: from here, or as the application of a RayService."""

import asyncio
import logging
import math
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

import ray
from ray import serve
from ray.serve.handle import DeploymentHandle

from leftbehind.inference.replica import ChangeFinder
from leftbehind.inference.replicas import Call, PairFailedError
from leftbehind.inference.stage import Runtime
from leftbehind.models.errors import ModelError
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.logs import log
from leftbehind.runtime.settings import Settings
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse

_APPLICATION = "leftbehind"


def application(arguments: dict[str, Any]) -> serve.Application:
    """What a RayService imports. The arguments are ChangeFinder's, and it says where they run."""
    return _deployment(arguments["batch_size"]).bind(**arguments)


def _deployment(batch_size: int, **options: Any) -> serve.Deployment:
    deployment: serve.Deployment = serve.deployment(
        ChangeFinder,
        # The default of 5 would cap every batch at 5.
        max_ongoing_requests=4 * batch_size,
        logging_config={"enable_access_log": False},
        **options,
    )
    return deployment


def deploy(settings: Settings) -> Call:
    """Returns once every replica has loaded the model."""
    gpus: float = ray.cluster_resources().get("GPU", 0)
    runtime = choose_runtime(settings.inference_runtime, gpus > 0, find_spec("torch") is not None)
    replicas = settings.inference_replicas
    # Each replica gets a whole GPU, or an equal share of one.
    gpu_share = 1 / math.ceil(replicas / gpus) if gpus and runtime == "torch" else 0
    deployment = _deployment(
        settings.batch_size,
        num_replicas=replicas,
        ray_actor_options={"num_cpus": 1, "num_gpus": math.floor(gpu_share * 1000) / 1000},
        max_constructor_retry_count=1,
    )
    bound = deployment.bind(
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
        handle = serve.run(bound, name=_APPLICATION, route_prefix=None)
    except RuntimeError:
        status = serve.status().applications[_APPLICATION]
        # Ray hands over the replica's traceback as text.
        report = "".join(each.message for each in status.deployments.values()) or status.message
        cause = report.rpartition(f"{ModelError.__name__}: ")[2].strip()
        raise SetupError(f"Ray Serve could not load the model: {cause}") from None
    log.info("model deployed", model=settings.model, runtime=runtime, gpus=gpus)
    return partial(_through_handle, handle)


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


async def _through_handle(
    handle: DeploymentHandle[Any], request: FindChangesRequest
) -> FindChangesResponse:
    response: Any = handle.find.remote(request.SerializeToString())
    try:
        reply = await response
    except asyncio.CancelledError:
        response.cancel()
        raise
    if isinstance(reply, str):
        raise PairFailedError(reply)
    return FindChangesResponse.FromString(reply)
