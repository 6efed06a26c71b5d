"""Where a photo enters. The gRPC and the HTTP API both call these functions."""

import asyncio
import hashlib
import time

from leftbehind.capture.photos import claim_photo, park_photo
from leftbehind.results import item_picture
from leftbehind.rides import record as rides
from leftbehind.rides.ids import check_id
from leftbehind.rides.store import get_ride, load_ride, save_ride
from leftbehind.runtime.blobs import MissingBlobError
from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.service import Context
from leftbehind.runtime.streams import PREPROCESS, REVIEWS
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.record_pb2 import RideRecord, StoredPhoto
from leftbehind.v1.ride_pb2 import Opening, Phase, RideResult

MAX_TAKE = 100
MAX_CONTACT_BYTES = 1024
MAX_DEADLINE_SECONDS = 86400
BAD_CONTACT = "the contact must be a text, or an object of texts"


async def open_ride(context: Context, ride_id: str, opening: Opening) -> RideResult:
    _check_opening(opening)
    # So that the same opening with its cameras in another order is a repeat, not a conflict.
    opening.cameras.sort()

    async def work(transaction: Transaction) -> RideResult:
        record = await _load_or_start(transaction, ride_id)
        if record.opening != opening:
            rides.open_ride(record, opening)
            _save_for_review(transaction, record)
        return rides.current_result(record)

    return await transact(context.redis, work)


async def add_photo(
    context: Context, ride_id: str, camera: str, phase: Phase.ValueType, take: int, data: bytes
) -> RideResult:
    """Returns once the photo, and the analysis that it calls for, are on disk."""
    check_id(camera, "camera")
    if phase not in rides.PHASE_NAMES:
        raise RefusedError("the phase must be before or after")
    if not 1 <= take <= MAX_TAKE:
        raise RefusedError(f"the take must be from 1 to {MAX_TAKE}")
    await admit_photo(data, rides.PHASE_NAMES[phase])
    photo = StoredPhoto(sha256=(await asyncio.to_thread(hashlib.sha256, data)).digest(), take=take)

    async def work(transaction: Transaction) -> RideResult:
        record = await _load_or_start(transaction, ride_id)
        if rides.wants_photo(record, camera, phase, photo):
            photo.blob_key = photo.blob_key or await park_photo(context, data)
            claim_photo(transaction, photo.blob_key)
            job = rides.add_photo(record, camera, phase, photo, time.time())
            if job is not None:
                transaction.send(PREPROCESS, job)
            _save_for_review(transaction, record)
        return rides.current_result(record)

    return await transact(context.redis, work)


async def get_result(context: Context, ride_id: str) -> RideResult:
    return rides.current_result(await get_ride(context.redis, ride_id))


async def get_item_picture(
    context: Context, ride_id: str, index: int, revision: int | None
) -> bytes:
    record = await get_ride(context.redis, ride_id)
    if revision not in (None, record.result.revision):
        raise NotFoundError(f"ride {ride_id} is at revision {record.result.revision}")
    if not 0 <= index < len(record.result.items):
        raise NotFoundError(f"ride {ride_id} has no item {index}")
    item = record.result.items[index]
    try:
        after = await context.blobs.get(record.views[item.camera].decided_blob_key)
    except MissingBlobError:
        raise NotFoundError(f"the photos of ride {ride_id} have been deleted") from None
    return await asyncio.to_thread(item_picture, after, item)


def _check_opening(opening: Opening) -> None:
    check_id(opening.vehicle_id, "vehicle id")
    if not 1 <= len(opening.cameras) <= rides.MAX_CAMERAS:
        raise RefusedError(f"a ride needs 1 to {rides.MAX_CAMERAS} cameras")
    if len({check_id(camera, "camera") for camera in opening.cameras}) < len(opening.cameras):
        raise RefusedError("a camera is listed twice")
    if not 0 <= opening.deadline_seconds <= MAX_DEADLINE_SECONDS:
        raise RefusedError(f"deadline_seconds must be from 0 to {MAX_DEADLINE_SECONDS}")
    if opening.HasField("contact"):
        contact = opening.contact
        is_object = contact.HasField("struct_value")
        parts = contact.struct_value.fields.values() if is_object else [contact]
        if not all(part.HasField("string_value") for part in parts):
            raise RefusedError(BAD_CONTACT)
        if contact.ByteSize() > MAX_CONTACT_BYTES:
            raise RefusedError(f"the contact is over the limit of {MAX_CONTACT_BYTES} bytes")


async def _load_or_start(transaction: Transaction, ride_id: str) -> RideRecord:
    record = await load_ride(transaction, ride_id)
    return record or RideRecord(ride_id=ride_id, create_time=time.time())


def _save_for_review(transaction: Transaction, record: RideRecord) -> None:
    save_ride(transaction, record)
    transaction.send(REVIEWS, RideReview(ride_id=record.ride_id))
