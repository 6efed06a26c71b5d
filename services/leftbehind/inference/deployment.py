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
        # One batch running and one gathering. The default of 5 would cap every batch at 5.
        max_ongoing_requests=2 * batch_size,
        logging_config={"enable_access_log": False},
        **options,
    )
    return deployment


def deploy(settings: Settings) -> Call:
    """Returns once every replica has loaded the model."""
    gpus: float = ray.cluster_resources().get("GPU", 0)
    runtime = choose_runtime(settings.inference_runtime, gpus > 0, find_spec("torch") is not None)
    replicas = settings.most_replicas
    share = gpu_share(replicas, gpus) if runtime == "torch" else 0
    deployment = _deployment(
        settings.batch_size,
        ray_actor_options={"num_cpus": 1, "num_gpus": share},
        max_constructor_retry_count=1,
        **_scaling(settings),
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


def gpu_share(replicas: int, gpus: float) -> float:
    """Each replica gets a whole GPU, or an equal share of one."""
    return math.floor(1000 / math.ceil(replicas / gpus)) / 1000 if gpus else 0


def _scaling(settings: Settings) -> dict[str, Any]:
    if settings.most_replicas == settings.inference_replicas:
        return {"num_replicas": settings.inference_replicas}
    rules = {
        "min_replicas": settings.inference_replicas,
        "max_replicas": settings.most_replicas,
        # A replica is added for each batch that is waiting.
        "target_ongoing_requests": settings.batch_size,
        "metrics_interval_s": 1,
        "look_back_period_s": 4,
        "upscale_delay_s": 2,
        "downscale_delay_s": settings.inference_idle_seconds,
    }
    return {"autoscaling_config": rules}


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
