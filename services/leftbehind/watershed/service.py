"""The watershed service: its stage behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.runtime.context import Context
from leftbehind.runtime.service import Service
from leftbehind.runtime.stage import in_thread, stage_service
from leftbehind.runtime.streams import WATERSHED
from leftbehind.v1.watershed_pb2 import DESCRIPTOR
from leftbehind.watershed.stage import propose


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    analyse = in_thread(propose)
    yield stage_service(context, DESCRIPTOR, WATERSHED, analyse, context.settings.workers)
