"""The staff's site: its pages, each behind the login unless it says otherwise, and its errors."""

import asyncio

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from leftbehind.console import accounts, case_pages, compare, fleet_page, inbox, vehicle_pages
from leftbehind.console.guard import check_origin, guarded, read_form
from leftbehind.console.rendering import STATIC, Pictures, sentence, url
from leftbehind.console.sessions import Sessions
from leftbehind.console.visit import Page, Visit
from leftbehind.runtime.answers import failure_of
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import NotFoundError, UnknownKeyError

_MODULES = (accounts, inbox, case_pages, fleet_page, vehicle_pages, compare)
PAGES: list[Page] = [page for module in _MODULES for page in module.PAGES]


def staff_app(context: Context) -> ASGIApp:
    sessions, pictures, comparing = Sessions(context), Pictures(at_once=2), asyncio.Semaphore(2)

    def route(page: Page) -> Route:
        async def answer(request: Request) -> Response:
            visit = Visit(request, context, sessions, pictures, comparing)
            try:
                return await _answer(page, visit)
            except Exception as error:
                return _explain(error, visit)
            finally:
                await visit.form.close()

        return Route(page.path, answer, methods=[page.method])

    routes = [
        Mount("/static", StaticFiles(directory=STATIC)),
        *map(route, [*PAGES, Page("GET", "/{anything:path}", _not_found)]),
    ]
    return guarded(Starlette(routes=routes))


async def _answer(page: Page, visit: Visit) -> Response:
    if page.needs_login:
        visit.user = await visit.sessions.user_of(visit.request)
    if page.method == "POST":
        check_origin(visit.request, visit.context.settings.console_url)
        visit.form = await read_form(visit.request, page.form_bytes)
        visit.check_token()
    return await page.handle(visit)


async def _not_found(_visit: Visit) -> Response:
    raise NotFoundError("there is no such page")


def _explain(error: Exception, visit: Visit) -> Response:
    request = visit.request
    is_navigation = "text/html" in request.headers.get("accept", "") and not visit.is_by_script
    if isinstance(error, UnknownKeyError) and is_navigation:
        here = request.url.path + (request.url.query and f"?{request.url.query}")
        return visit.go_to(url("login", next=here if request.method == "GET" else ""))
    failure = failure_of(error)
    message = sentence(failure.message.replace("send the same call again", "try again"))
    if visit.is_by_script:
        return JSONResponse({"error": message}, failure.http_status)
    return visit.page("error", failure.http_status, code=failure.http_status, message=message)
