"""The refine service: its stage behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.refine.stage import load_refiner, refine
from leftbehind.runtime.service import Context, Service
from leftbehind.runtime.stage import in_thread, stage_service
from leftbehind.runtime.streams import NOTIFIER, REFINE
from leftbehind.v1.refine_pb2 import DESCRIPTOR


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    refiner = load_refiner(
        settings.model, settings.detector, settings.threads, settings.sensitivity
    )
    analyse = in_thread(lambda analysis, photos: refine(analysis, photos, refiner))
    yield stage_service(context, DESCRIPTOR, REFINE, NOTIFIER, analyse, context.settings.workers)
