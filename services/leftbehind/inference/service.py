"""The inference service: the model's replicas behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from leftbehind.inference.cluster import ray_cluster
from leftbehind.inference.replicas import CHECK_SECONDS, Replicas, through_proxy
from leftbehind.runtime.context import Context
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.service import Service
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.stage import stage_service
from leftbehind.runtime.streams import INFERENCE
from leftbehind.v1.inference_pb2 import DESCRIPTOR

# Ray Serve replaces a dead replica in seconds. Past this, Ray itself is taken to be broken.
_PATIENCE_SECONDS = 120


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    async with open_replicas(settings) as replicas:
        # One batch running and one gathering, for each replica that there may be. Ray Serve scales
        # on the pairs in hand, so up to here it sees the stream's whole backlog.
        concurrency = 2 * settings.batch_size * settings.most_replicas
        yield replace(
            stage_service(context, DESCRIPTOR, INFERENCE, replicas.analyse, concurrency),
            tasks=[partial(repeat, replicas.check, context.stopping, CHECK_SECONDS)],
            obstacle=lambda: "" if replicas.answering.is_set() else "no replica answers",
            model_version=lambda: replicas.model_version,
        )


@asynccontextmanager
async def open_replicas(settings: Settings) -> AsyncIterator[Replicas]:
    if settings.torchserve_url is not None:
        from leftbehind.inference.torchserve import through_torchserve

        async with through_torchserve(
            str(settings.torchserve_url), settings.torchserve_key_file
        ) as call:
            yield Replicas(call)
    elif settings.inference_address is not None and settings.inference_key is not None:
        key = settings.inference_key.get_secret_value()
        async with through_proxy(settings.inference_address, key) as call:
            yield Replicas(call)
    else:
        with ray_cluster(settings):
            from leftbehind.inference.deployment import deploy

            yield Replicas(deploy(settings), _PATIENCE_SECONDS)
