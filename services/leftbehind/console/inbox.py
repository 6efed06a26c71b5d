"""The inbox, which is also the search and its export, and the list of a vehicle's rides."""

from dataclasses import replace

from starlette.responses import Response, StreamingResponse

from leftbehind.console.rendering import url
from leftbehind.console.search import ANY_STATE, Search, typed_filters
from leftbehind.console.spreadsheet import spreadsheet
from leftbehind.console.visit import Page, Visit
from leftbehind.fleet.store import list_vehicles
from leftbehind.names import ID
from leftbehind.rides.case import STATES
from leftbehind.rides.indexes import count_in, rides_index
from leftbehind.rides.store import every_ride_in, ride_key, rides_in
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.logs import log

CASES_A_PAGE, RIDES_A_PAGE = 24, 50
_SUGGESTED_VEHICLES = 500


async def inbox(visit: Visit) -> Response:
    try:
        redis, search = visit.context.redis, Search.of(visit)
    except RefusedError as error:
        filters = typed_filters(visit)
        return visit.page("bad_search", 400, filters=filters, error=str(error), vehicles=[])
    has_rides = bool(search.vehicle and await redis.exists(rides_index(search.vehicle)))
    may_be_ride = not has_rides and not visit.is_by_script and ID.fullmatch(search.vehicle)
    if may_be_ride and await redis.exists(ride_key(search.vehicle)):
        return visit.go_to(url("rides", search.vehicle))
    states = [*STATES, ANY_STATE]
    counts = await count_in(redis, [search.index(state) for state in states], search.span)
    records, cursor = await rides_in(redis, search.index(), search.span, CASES_A_PAGE)
    return visit.page(
        "inbox",
        search=search,
        counts=dict(zip(states, counts, strict=True)),
        records=records,
        cursor=cursor,
        has_rides=has_rides,
        vehicles=[]
        if visit.is_by_script
        else await list_vehicles(redis, "", 0, _SUGGESTED_VEHICLES),
    )


async def export(visit: Visit) -> Response:
    search = Search.of(visit)
    log.info("exported cases", user=visit.user, state=search.state, search=search.filters)
    span = replace(search.span, cursor="")
    records = every_ride_in(visit.context.redis, search.index(), span, at_once=200)
    return StreamingResponse(
        spreadsheet(records, search, visit.zone),
        headers={"content-disposition": 'attachment; filename="cases.csv"'},
        media_type="text/csv; charset=utf-8",
    )


async def rides(visit: Visit) -> Response:
    search = Search.of(visit)
    index = rides_index(search.vehicle)
    records, cursor = await rides_in(visit.context.redis, index, search.span, RIDES_A_PAGE)
    return visit.page("rides", search=search, records=records, cursor=cursor)


PAGES = [Page("GET", "/", inbox), Page("GET", "/cases.csv", export), Page("GET", "/rides", rides)]
