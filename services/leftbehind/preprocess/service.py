"""The preprocess service: its stage behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.preprocess.stage import preprocess
from leftbehind.runtime.context import Context
from leftbehind.runtime.service import Service
from leftbehind.runtime.stage import in_thread, stage_service
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.v1.preprocess_pb2 import DESCRIPTOR


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    analyse = in_thread(lambda analysis, photos: preprocess(photos, analysis.setup))
    yield stage_service(context, DESCRIPTOR, PREPROCESS, analyse, context.settings.workers)
