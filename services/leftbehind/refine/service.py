"""The refine service: its stage behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from leftbehind.refine.stage import check_refiner, load_refiner, refine, with_version
from leftbehind.runtime.context import Context
from leftbehind.runtime.model_source import fetched_model
from leftbehind.runtime.service import Service
from leftbehind.runtime.stage import in_thread, stage_service
from leftbehind.runtime.streams import REFINE
from leftbehind.v1.refine_pb2 import DESCRIPTOR


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    with fetched_model(settings.model, settings.scratch_dir) as model:
        refiner = load_refiner(model, settings.detector, settings.threads, settings.sensitivity)
    refiner.prepare(callers=settings.workers)
    check_refiner(refiner)
    analyse = in_thread(partial(refine, refiner=refiner))
    finish = partial(with_version, version=refiner.version)
    yield replace(
        stage_service(context, DESCRIPTOR, REFINE, analyse, settings.workers, finish),
        model_version=lambda: refiner.version,
    )
