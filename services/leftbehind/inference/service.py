"""The inference service: Ray Serve's replicas behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from leftbehind.inference.cluster import ray_cluster
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.service import Context, Service
from leftbehind.runtime.stage import stage_service
from leftbehind.runtime.streams import INFERENCE, REFINE
from leftbehind.v1.inference_pb2 import DESCRIPTOR

_CHECK_SECONDS = 2


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    with ray_cluster(settings):
        from leftbehind.inference.deployment import deploy
        from leftbehind.inference.replicas import Replicas

        replicas = Replicas(deploy(settings))
        # One batch running and one gathering, for each replica.
        concurrency = 2 * settings.batch_size * settings.inference_replicas
        yield replace(
            stage_service(context, DESCRIPTOR, INFERENCE, REFINE, replicas.analyse, concurrency),
            tasks=[partial(repeat, replicas.check, context.stopping, _CHECK_SECONDS)],
            is_healthy=lambda: replicas.answering,
        )
