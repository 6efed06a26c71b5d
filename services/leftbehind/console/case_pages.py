"""A ride's page, which is its case if it has items, with its pictures and its forms."""

import time
from dataclasses import dataclass
from functools import partial

from starlette.responses import Response

from leftbehind.alerts.addressees import contact_of, passengers_link
from leftbehind.console import decisions
from leftbehind.console.corners import read_corners
from leftbehind.console.guard import number_in
from leftbehind.console.rendering import for_viewing, url
from leftbehind.console.visit import Page, Visit
from leftbehind.fleet.dismissals import is_dismissed, memory_name
from leftbehind.fleet.store import find_vehicle
from leftbehind.results import item_picture
from leftbehind.rides import case as cases
from leftbehind.rides.indexes import Span, cases_index, cursor_of, read_index, ride_id_in
from leftbehind.rides.pictures import has_picture, may_show, shown_photo
from leftbehind.rides.record import cameras
from leftbehind.rides.store import get_ride
from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.v1.case_pb2 import ITEM_STATE_OPEN, Case, CaseItem
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import Item


@dataclass(frozen=True)
class Pair:
    """What the slider shows. A photo that cannot be shown has no address."""

    before: str
    after: str
    width: int
    height: int
    # Each with its class in the style sheet.
    marks: list[tuple[Item, str]]


async def case_page(visit: Visit) -> Response:
    record = await decisions.view_ride(visit.context, visit.path("ride"), visit.user)
    case, names = record.case, cameras(record)
    camera = visit.query("camera") if visit.query("camera") in names else ""
    is_reporting, number = bool(visit.query("report")), 0
    if case.items and not camera and not is_reporting:
        first_open = (n for n, each in cases.numbered(case) if each.state == ITEM_STATE_OPEN)
        number = number_in(visit.query("item")) or next(first_open, 1)
    item = cases.item_numbered(case, number) if number else None
    camera = item.seen.camera if item else camera or next(iter(names), "")
    vehicle = await find_vehicle(visit.context.redis, record.opening.vehicle_id)
    remembered = memory_name(record.ride_id, number)
    return visit.page(
        "case",
        record=record,
        cameras=names,
        camera=camera,
        number=number,
        item=item,
        pair=_pair(record, camera, item),
        is_reporting=is_reporting,
        is_quiet=is_dismissed(vehicle, remembered),
        is_known=any(thing.name == remembered for thing in vehicle.things),
        contact=contact_of(record),
        link=_valid_link(visit, record),
        can_resend=cases.can_resend(case),
    )


def _pair(record: RideRecord, camera: str, item: CaseItem | None) -> Pair:
    view = record.views.get(camera) or View()
    keys, size = (
        (view.before.blob_key, view.after.blob_key),
        (view.result.width, view.result.height),
    )
    if item is not None:
        keys, size = (item.before_blob_key, item.after_blob_key), (item.width, item.height)
    marks = []
    if keys[1] == view.after.blob_key:
        marks = [(each, "quiet") for each in (*view.result.known, *view.result.dismissed)]
    for each in record.case.items:
        if each.after_blob_key == keys[1] and each.seen.outline:
            marks.append((each.seen, "chosen" if each is item else "item"))
            size = each.width, each.height
    before, after = (
        url("rides", record.ride_id, "photos", *key.split("/")) if may_show(record, key) else ""
        for key in keys
    )
    return Pair(before, after, *size, marks)


def _valid_link(visit: Visit, record: RideRecord) -> str:
    is_valid = time.time() < record.case.link.expire_time and record.case.link.items
    return passengers_link(record, visit.context.settings.link_url) if is_valid else ""


async def next_case(visit: Visit) -> Response:
    """This case's next open item, or the next older case that has one, or else the newest."""
    redis, index = visit.context.redis, cases_index("open")
    own = cursor_of(record := await get_ride(redis, visit.path("ride")))
    for number, item in cases.numbered(record.case):
        if number > number_in(visit.query("item")) and item.state == ITEM_STATE_OPEN:
            return _back(visit, number)
    older = await read_index(redis, index, Span(cursor=own), 1)
    others = older or [each for each in await read_index(redis, index, Span(), 2) if each != own]
    return visit.go_to(url("rides", ride_id_in(others[0])) if others else "/")


async def photo(visit: Visit) -> Response:
    record = await decisions.view_ride(visit.context, visit.path("ride"), visit.user)
    if not may_show(record, key := visit.path("key")):
        raise NotFoundError("that photo has been deleted")
    load = partial(shown_photo, visit.context.blobs, record, key)
    return await visit.pictures.response(visit.request, key, load, for_viewing)


async def crop(visit: Visit) -> Response:
    record = await get_ride(visit.context.redis, visit.path("ride"))
    item = cases.item_numbered(record.case, number_in(visit.path("item")))
    if not has_picture(record, item):
        raise NotFoundError("that photo has been deleted")
    load = partial(shown_photo, visit.context.blobs, record, item.after_blob_key)
    identity, make = (item.after_blob_key, item.seen.box), partial(item_picture, item=item.seen)
    return await visit.pictures.response(visit.request, identity, load, make)


async def set_state(visit: Visit) -> Response:
    ride_id, number = visit.path("ride"), number_in(visit.path("item"))
    states = visit.field("was"), visit.field("state")
    await decisions.decide(
        visit.context, visit.pictures.decoding, ride_id, number, states, visit.user
    )
    return _back(visit, number)


async def rename(visit: Visit) -> Response:
    number, label, name = number_in(visit.path("item")), visit.field("kind"), visit.field("name")

    def change(case: Case, now: float) -> None:
        cases.check_as_shown(cases.item_numbered(case, number), visit.field("was"))
        cases.rename_item(case, number, label, name, visit.user, now)

    await decisions.change_case(visit.context, visit.path("ride"), change)
    return _back(visit, number)


async def add_note(visit: Visit) -> Response:
    await decisions.change_case(
        visit.context,
        visit.path("ride"),
        lambda case, now: cases.add_note(case, visit.field("note"), visit.user, now),
    )
    return _back(visit, number_in(visit.field("item")))


async def resend(visit: Visit) -> Response:
    await decisions.change_case(
        visit.context,
        visit.path("ride"),
        lambda case, now: cases.ask_to_resend(case, visit.user, now),
    )
    return _back(visit, 0)


async def report_miss(visit: Visit) -> Response:
    xy, corners = read_corners(visit.field("box")), None
    if len(xy) == 4:
        (left, right), (top, bottom) = sorted(xy[::2]), sorted(xy[1::2])
        corners = left, top, right, bottom
    elif xy:
        raise RefusedError("a box needs two corners")
    item = CaseItem(label=visit.field("kind"), name=visit.field("name"))
    item.seen.camera = visit.field("camera")
    number = await decisions.report_miss(
        visit.context, visit.pictures.decoding, visit.path("ride"), item, corners, visit.user
    )
    return _back(visit, number)


def _back(visit: Visit, number: int) -> Response:
    return visit.go_to(url("rides", visit.path("ride"), item=number))


PAGES = [
    Page("GET", "/rides/{ride}", case_page),
    Page("GET", "/rides/{ride}/next", next_case),
    Page("GET", "/rides/{ride}/photos/{key:path}", photo),
    Page("GET", "/rides/{ride}/items/{item}/picture", crop),
    Page("POST", "/rides/{ride}/items/{item}/state", set_state),
    Page("POST", "/rides/{ride}/items/{item}/name", rename),
    Page("POST", "/rides/{ride}/notes", add_note),
    Page("POST", "/rides/{ride}/resend", resend),
    Page("POST", "/rides/{ride}/misses", report_miss),
]
