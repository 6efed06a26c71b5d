"""What staff and passengers do to a case. Each is one step, with what its vehicle learns."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import TypeVar

from leftbehind.dismissals import dismissal_of
from leftbehind.fleet import dismissals
from leftbehind.fleet.store import changing_vehicle
from leftbehind.known_things import is_too_plain, known_thing
from leftbehind.results import outline_of
from leftbehind.rides import case as cases
from leftbehind.rides.pictures import may_show, shown_photo
from leftbehind.rides.record import cameras, has_stand_in
from leftbehind.rides.store import load_ride, save_ride
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ConflictError, NotFoundError, RefusedError
from leftbehind.runtime.streams import REVIEWS
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.case_pb2 import ITEM_STATE_DRIVERS, Case, CaseItem
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import Box, Ring
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import PhotoError

T = TypeVar("T")
# Left, top, right and bottom, in fractions of the photo.
Corners = tuple[float, float, float, float]
LEAST_BOX_PIXELS = 4


async def change_ride(
    context: Context,
    ride_id: str,
    change: Callable[[Transaction, RideRecord], Awaitable[T]],
    is_news: bool = True,
) -> T:
    """If `is_news`, the notifier then sees who should hear of it."""

    async def work(transaction: Transaction) -> T:
        if (record := await load_ride(transaction, ride_id)) is None:
            raise NotFoundError(
                f"there is no ride {ride_id}; it may have been erased, or be too old"
            )
        if is_news and not record.HasField("result"):
            raise ConflictError(f"ride {ride_id} has no verdict yet")
        as_loaded = deepcopy(record)
        outcome = await change(transaction, record)
        if record != as_loaded:
            # These writes are small, and staff must be able to work while Redis is full.
            transaction.drains = True
            save_ride(transaction, record)
            if is_news:
                transaction.send(REVIEWS, RideReview(ride_id=ride_id))
        return outcome

    replicas = context.settings.confirming_replicas if is_news else 0
    return await transact(context.redis, work, replicas)


async def change_case(
    context: Context, ride_id: str, change: Callable[[Case, float], object]
) -> None:
    async def work(_transaction: Transaction, record: RideRecord) -> None:
        change(record.case, time.time())

    await change_ride(context, ride_id, work)


async def view_ride(context: Context, ride_id: str, user: str) -> RideRecord:
    """The record, once it says that this user has seen it."""

    async def work(_transaction: Transaction, record: RideRecord) -> RideRecord:
        cases.note_view(record.case, user, time.time())
        return record

    return await change_ride(context, ride_id, work, is_news=False)


async def decide(
    context: Context,
    decoding: asyncio.Semaphore,
    ride_id: str,
    number: int,
    shown_and_wanted: tuple[str, str],
    user: str,
) -> None:
    """Takes the item to the state that is wanted, if it still has the stamp that was shown."""
    shown, wanted = shown_and_wanted
    if wanted not in cases.STATES:
        raise RefusedError("that is no state of an item")

    async def work(transaction: Transaction, record: RideRecord) -> None:
        item = cases.item_numbered(record.case, number)
        if cases.state_name(item.state) == wanted:
            return
        cases.check_as_shown(item, shown)
        cases.decide_item(record.case, number, cases.STATES[wanted], user, time.time())
        if record.opening.vehicle_id:
            async with changing_vehicle(transaction, record.opening.vehicle_id) as vehicle:
                dismissals.alert_again(vehicle, dismissals.memory_name(ride_id, number))
                if item.state in cases.QUIET and item.seen.outline and not item.is_reported:
                    async with decoding:
                        await _quieten(context, vehicle, record, number)

    await change_ride(context, ride_id, work)


async def _quieten(
    context: Context, vehicle: VehicleRecord, record: RideRecord, number: int
) -> None:
    item = record.case.items[number - 1]
    before = await shown_photo(context.blobs, record, item.before_blob_key)
    after = await shown_photo(context.blobs, record, item.after_blob_key)
    if before is None or after is None:
        return
    outline = outline_of(item.seen)
    if (dismissal := await asyncio.to_thread(dismissal_of, before, after, outline)) is None:
        return
    dismissals.add_dismissal(vehicle, record, number, dismissal)
    if item.state == ITEM_STATE_DRIVERS:
        thing = await asyncio.to_thread(known_thing, after, outline)
        if not is_too_plain(thing):
            dismissals.add_drivers_thing(vehicle, record, number, thing)


async def report_miss(
    context: Context,
    decoding: asyncio.Semaphore,
    ride_id: str,
    described: CaseItem,
    corners: Corners | None,
    user: str,
) -> int:
    """`described` has the item's kind, name and camera. Returns its number."""

    async def work(_transaction: Transaction, record: RideRecord) -> int:
        item = deepcopy(described)
        if item.seen.camera not in ("", *cameras(record)):
            raise RefusedError("the ride has no such camera")
        view = record.views.get(item.seen.camera) or View()
        item.owner_uncertain = has_stand_in(view)
        if may_show(record, view.before.blob_key) and may_show(record, view.after.blob_key):
            item.before_blob_key, item.after_blob_key = view.before.blob_key, view.after.blob_key
        if corners is not None:
            if (after := await shown_photo(context.blobs, record, view.after.blob_key)) is None:
                raise ConflictError("that photo has been deleted, so report the item with no box")
            item.after_blob_key = view.after.blob_key
            async with decoding:
                await asyncio.to_thread(_box_in, item, after, corners)
        return cases.report_item(record.case, item, user, time.time())

    return await change_ride(context, ride_id, work)


def _box_in(item: CaseItem, after: bytes, corners: Corners) -> None:
    try:
        item.width, item.height = size = Photo(after, "the after photo").size
    except PhotoError as error:
        raise RefusedError(str(error)) from None
    x1, y1, x2, y2 = (round(share * side) for share, side in zip(corners, size * 2, strict=True))
    if min(x2 - x1, y2 - y1) < LEAST_BOX_PIXELS:
        raise RefusedError("the box is too small")
    item.seen.box.CopyFrom(Box(x1=x1, y1=y1, x2=x2, y2=y2))
    item.seen.outline.append(Ring(xy=[x1, y1, x2 - 1, y1, x2 - 1, y2 - 1, x1, y2 - 1]))
