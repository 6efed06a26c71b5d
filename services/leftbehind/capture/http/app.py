"""The HTTP application: its routes, its errors and its OpenAPI description."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import Metric
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from leftbehind.capture.http.bodies import first_problem
from leftbehind.capture.http.rides import ride_routes
from leftbehind.capture.http.schemas import Error
from leftbehind.capture.http.vehicles import vehicle_routes
from leftbehind.capture.intake import Intake
from leftbehind.capture.outlet import Outlet
from leftbehind.capture.vehicles import Vehicles
from leftbehind.runtime.errors import OUTAGES, RefusedError
from leftbehind.runtime.http import MetricsPage, error_response, failure_response

_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused. After 429, send it again at Retry-After."},
    "5XX": {"model": Error, "description": "Failed. Send the same call again."},
}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        description = super().openapi()
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"key": []}]}


def http_api(
    intake: Intake,
    outlet: Outlet,
    vehicles: Vehicles,
    gauges: Callable[[], Awaitable[list[Metric]]],
) -> FastAPI:
    app = _Api(
        title="leftbehind",
        version=version("leftbehind"),
        # These pages would load scripts from the internet.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=_FAILURES,
        generate_unique_id_function=lambda route: route.name,
    )
    expected = (RefusedError, HTTPException, RequestValidationError, ClientDisconnect, *OUTAGES)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _explain)
    app.router.add_route("/metrics", MetricsPage(gauges), ["GET"])  # type: ignore[arg-type]
    ride_routes(app, intake, outlet)
    vehicle_routes(app, vehicles, intake.door)
    return app


async def _explain(_request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return error_response(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return failure_response(RefusedError(first_problem(error.errors())))
        case ClientDisconnect():
            return failure_response(RefusedError("the upload broke off"))
        case _:
            return failure_response(error)
