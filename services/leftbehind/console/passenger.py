"""The passenger's site, which may be public. A link shows its own items, and nothing else."""

import re
import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from leftbehind.alerts.addressees import passenger_of
from leftbehind.alerts.texts import Texts
from leftbehind.console.decisions import change_ride
from leftbehind.console.guard import check_origin, guarded, number_in, read_form, text_in
from leftbehind.console.rendering import STATIC, Pictures, render, url
from leftbehind.results import item_alone
from leftbehind.rides.case import ANSWERS, take_answer
from leftbehind.rides.indexes import Span, link_index
from leftbehind.rides.pictures import has_passengers_picture, shown_photo
from leftbehind.rides.store import rides_in
from leftbehind.runtime.answers import failure_of
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.case_pb2 import CaseItem
from leftbehind.v1.record_pb2 import RideRecord

Handler = Callable[[Request, RideRecord], Awaitable[Response]]


def passengers_app(context: Context, texts: Texts) -> ASGIApp:
    pictures = Pictures(at_once=1)

    async def page(_request: Request, record: RideRecord) -> Response:
        return render(
            "passenger",
            wording=texts.wording(passenger_of(record).language),
            record=record,
            items=_linked(record),
            is_pictured=partial(has_passengers_picture, record),
        )

    async def picture(request: Request, record: RideRecord) -> Response:
        item = _linked(record).get(number_in(request.path_params["item"]))
        if item is None or not has_passengers_picture(record, item):
            raise NotFoundError("the link has no such picture")
        load = partial(shown_photo, context.blobs, record, item.after_blob_key)
        identity, make = (item.after_blob_key, item.seen.box), partial(item_alone, item=item.seen)
        return await pictures.response(request, identity, load, make)

    async def answer(request: Request, record: RideRecord) -> Response:
        """Only a POST answers, since mail scanners open every link."""
        check_origin(request, context.settings.link_url)
        form, token = await read_form(request), record.case.link.token
        number = number_in(text_in(form, "item"))
        if (said := ANSWERS.get(text_in(form, "answer"))) is None:
            raise RefusedError("the answer is mine or not_mine")

        async def work(_transaction: Transaction, record: RideRecord) -> None:
            if record.case.link.token == token and number in _linked(record):
                take_answer(record.case, number, said, time.time())

        await change_ride(context, record.ride_id, work)
        return RedirectResponse(f"{url('i', token)}#item-{number}", 303)

    def route(method: str, path: str, handle: Handler) -> Route:
        async def respond(request: Request) -> Response:
            language = ""
            try:
                record = await _ride_of(context, request.path_params.get("token", ""))
                language = passenger_of(record).language
                if time.time() >= record.case.link.expire_time:
                    raise NotFoundError("the link has expired")
                return await handle(request, record)
            except Exception as error:
                status = failure_of(error).http_status
                text = "page_expired" if status == 404 else "page_failed"
                return render("passenger_error", status, wording=texts.wording(language), text=text)

        return Route(path, respond, methods=[method])

    routes = [
        Route("/i/style.css", lambda _: FileResponse(STATIC / "base.css")),
        route("GET", "/i/{token}", page),
        route("POST", "/i/{token}", answer),
        route("GET", "/i/{token}/{item}", picture),
        # Anything else is taken for a link that is not complete.
        route("GET", "/{anything:path}", page),
    ]
    return guarded(Starlette(routes=routes))


async def _ride_of(context: Context, token: str) -> RideRecord:
    if re.fullmatch("[A-Za-z0-9_-]{16,64}", token):
        records, _ = await rides_in(context.redis, link_index(token), Span(), 1)
        if records and records[0].case.link.token == token:
            return records[0]
    raise NotFoundError("there is no such link")


def _linked(record: RideRecord) -> dict[int, CaseItem]:
    numbers = () if record.is_cancelled else record.case.link.items
    return {number: record.case.items[number - 1] for number in numbers}
