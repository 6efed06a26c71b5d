"""The capture service: its APIs, its cameras, and the deletion of photos."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial

import grpc

from leftbehind.capture.admin.api import AdminServicer
from leftbehind.capture.admin.status import gauges
from leftbehind.capture.grpc_api import CaptureServicer
from leftbehind.capture.grpc_vehicles import VehicleServicer
from leftbehind.capture.http.app import http_api
from leftbehind.capture.intake import Intake
from leftbehind.capture.outlet import Outlet
from leftbehind.capture.pulls import CAMERAS_AT_ONCE, Puller
from leftbehind.capture.vehicles import Vehicles
from leftbehind.capture.watching import Watching
from leftbehind.runtime.context import Context
from leftbehind.runtime.load import DOOR_LAPSE_SECONDS
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.parking import deletions
from leftbehind.runtime.rewrites import rewrites
from leftbehind.runtime.service import Service
from leftbehind.v1 import admin_pb2, capture_pb2, vehicle_pb2
from leftbehind.v1.admin_pb2_grpc import add_AdminServiceServicer_to_server
from leftbehind.v1.capture_pb2_grpc import add_CaptureServiceServicer_to_server
from leftbehind.v1.vehicle_pb2_grpc import add_VehicleServiceServicer_to_server


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    # Decoding the largest photo takes over half a gigabyte.
    decoding = asyncio.Semaphore(2)
    intake, outlet = Intake(context), Outlet(context, decoding)
    vehicles = Vehicles(context, intake.door, decoding)

    def add_servicers(server: grpc.aio.Server) -> None:
        add_CaptureServiceServicer_to_server(CaptureServicer(context, intake, outlet), server)
        add_VehicleServiceServicer_to_server(VehicleServicer(vehicles, intake.door), server)
        add_AdminServiceServicer_to_server(AdminServicer(context), server)

    # Threads of their own, so that cameras that do not answer hold up no upload.
    with ThreadPoolExecutor(CAMERAS_AT_ONCE) as threads:
        yield Service(
            [
                capture_pb2.DESCRIPTOR.services_by_name["CaptureService"],
                vehicle_pb2.DESCRIPTOR.services_by_name["VehicleService"],
                admin_pb2.DESCRIPTOR.services_by_name["AdminService"],
            ],
            add_servicers,
            [
                Puller(context, intake, threads).subscription,
                deletions(context),
                rewrites(context.redis),
            ],
            tasks=[
                partial(repeat, intake.door.report, context.stopping, DOOR_LAPSE_SECONDS / 5),
                Watching(context, intake).run,
            ],
            obstacle=lambda: intake.door.obstacle,
            http_api=http_api(intake, outlet, vehicles, partial(gauges, context)),
            gauges=partial(gauges, context),
        )
