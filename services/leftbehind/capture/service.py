"""The capture service: the rides' two APIs, the administrators' one, and deletion."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import grpc

from leftbehind.capture.admin.api import AdminServicer
from leftbehind.capture.admin.status import gauges
from leftbehind.capture.grpc_api import CaptureServicer
from leftbehind.capture.http_api import http_api
from leftbehind.capture.intake import Intake
from leftbehind.capture.photos import deletions
from leftbehind.runtime.context import Context
from leftbehind.runtime.load import DOOR_LAPSE_SECONDS
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.rewrites import rewrites
from leftbehind.runtime.service import Service
from leftbehind.v1 import admin_pb2, capture_pb2
from leftbehind.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from leftbehind.v1.capture_pb2_grpc import add_CaptureServiceServicer_to_server


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    intake = Intake(context)

    def add_servicers(server: grpc.aio.Server) -> None:
        add_CaptureServiceServicer_to_server(CaptureServicer(context, intake), server)
        add_AdminServiceServicer_to_server(AdminServicer(context), server)

    yield Service(
        [
            capture_pb2.DESCRIPTOR.services_by_name["CaptureService"],
            admin_pb2.DESCRIPTOR.services_by_name["AdminService"],
        ],
        add_servicers,
        [deletions(context), rewrites(context.redis)],
        tasks=[partial(repeat, intake.door.report, context.stopping, DOOR_LAPSE_SECONDS / 5)],
        obstacle=lambda: intake.door.obstacle,
        http_api=http_api(intake, partial(gauges, context)),
        gauges=partial(gauges, context),
    )
