"""The fleet's figures, its faulty cameras, and its vehicles."""

import asyncio
import time

from starlette.responses import Response

from leftbehind.console.guard import number_in
from leftbehind.console.visit import Page, Visit
from leftbehind.fleet.public import vehicle_as_shown
from leftbehind.fleet.store import faulty_cameras, find_vehicle, list_vehicles
from leftbehind.rides.counts import MOST_DAYS, read_figures
from leftbehind.rides.indexes import Span, cases_index, count_in

PERIODS = (1, 7, MOST_DAYS)
VEHICLES_A_PAGE = 30
MOST_FAULTS = 100


async def fleet_page(visit: Visit) -> Response:
    redis, prefix, skip = (
        visit.context.redis,
        visit.query("vehicle"),
        number_in(visit.query("skip")),
    )
    days = asked if (asked := number_in(visit.query("days"))) in PERIODS else PERIODS[0]
    ids = await list_vehicles(redis, prefix[:200], skip, VEHICLES_A_PAGE + 1)
    records = await asyncio.gather(*(find_vehicle(redis, each) for each in ids[:VEHICLES_A_PAGE]))
    faults = sorted(await faulty_cameras(redis), key=lambda camera: -camera.fault_time.seconds)
    (open_count,) = await count_in(redis, [cases_index("open")], Span(time.time() - 86400 * days))
    return visit.page(
        "fleet",
        periods=PERIODS,
        days=days,
        figures=await read_figures(redis, 24 * days, time.time()),
        open_count=open_count,
        faults=faults[:MOST_FAULTS],
        fault_count=len(faults),
        vehicles=[vehicle_as_shown(record) for record in records],
        next_skip=skip + VEHICLES_A_PAGE if len(ids) > VEHICLES_A_PAGE else 0,
    )


PAGES = [Page("GET", "/fleet", fleet_page)]
