"""The watershed service: its stage behind a gRPC call and a stream."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from leftbehind.models import catalogue
from leftbehind.runtime.context import Context
from leftbehind.runtime.service import Service
from leftbehind.runtime.stage import in_thread, stage_service
from leftbehind.runtime.streams import WATERSHED
from leftbehind.v1.watershed_pb2 import DESCRIPTOR
from leftbehind.watershed.stage import gate, propose


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    shortcut = None if settings.model == catalogue.WATERSHED else gate
    yield stage_service(
        context, DESCRIPTOR, WATERSHED, in_thread(propose), settings.workers, shortcut=shortcut
    )
