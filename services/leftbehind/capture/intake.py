"""Where a photo enters. The gRPC and the HTTP API both call this."""

import asyncio
import hashlib
import time
from contextlib import suppress
from functools import partial

from leftbehind.capture.door import Door
from leftbehind.capture.photos import claim_photo, discard_photo, park_photo
from leftbehind.results import item_picture
from leftbehind.rides import record as rides
from leftbehind.rides.deletion import erase_ride
from leftbehind.rides.ids import check_id
from leftbehind.rides.store import check_not_erased, get_ride, load_ride, save_ride
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, ForbiddenError, NotFoundError, RefusedError
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import PREPROCESS, REVIEWS, ride_tag
from leftbehind.runtime.tracing import span
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.key_pb2 import Key
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.record_pb2 import RideRecord, StoredPhoto
from leftbehind.v1.ride_pb2 import Opening, Phase, RideResult

MAX_TAKE = 100
MAX_CONTACT_BYTES = 1024
MAX_DEADLINE_SECONDS = 86400
BAD_CONTACT = "the contact must be a text, or an object of texts"


class Intake:
    def __init__(self, context: Context) -> None:
        self.door = Door(context)
        self._context = context
        # Decoding the largest photo takes over half a gigabyte.
        self._decoding = asyncio.Semaphore(2)
        self._replicas = context.settings.confirming_replicas

    async def open_ride(self, caller: Key, ride_id: str, opening: Opening) -> RideResult:
        _check_opening(opening)
        if caller.vehicle_id not in ("", opening.vehicle_id):
            raise ForbiddenError(f"this key is for vehicle {caller.vehicle_id} alone")
        if caller.vehicle_id and opening.HasField("contact"):
            raise ForbiddenError("a vehicle's key may not name a contact")
        # So that the same opening with its cameras in another order is a repeat, not a conflict.
        opening.cameras.sort()

        async def work(transaction: Transaction) -> RideResult:
            record = await self._load_or_start(transaction, ride_id, caller)
            if record.opening != opening:
                rides.open_ride(record, opening)
                _save_for_review(transaction, record)
            return _as_shown(record, caller)

        with span("open ride", ride_tag(ride_id)):
            return await transact(self._context.redis, work, self._replicas)

    async def add_photo(
        self, caller: Key, ride_id: str, camera: str, phase: Phase.ValueType, take: int, data: bytes
    ) -> RideResult:
        """Returns once the photo, and the analysis that it calls for, are on disk."""
        check_id(camera, "camera")
        if phase not in rides.PHASE_NAMES:
            raise RefusedError("the phase must be before or after")
        if not 1 <= take <= MAX_TAKE:
            raise RefusedError(f"the take must be from 1 to {MAX_TAKE}")
        await self.door.admit()
        await admit_photo(data, rides.PHASE_NAMES[phase])
        digest = (await asyncio.to_thread(hashlib.sha256, data)).digest()
        photo = StoredPhoto(sha256=digest, take=take, vehicle_id=caller.vehicle_id)
        may_be_claimed = False

        def note_claim() -> None:
            nonlocal may_be_claimed
            may_be_claimed = True

        async def work(transaction: Transaction) -> RideResult:
            record = await self._load_or_start(transaction, ride_id, caller)
            if rides.wants_photo(record, camera, phase, photo):
                photo.blob_key = photo.blob_key or await park_photo(self._context, data)
                claim_photo(transaction, photo.blob_key)
                transaction.after_commit(note_claim)
                job = rides.add_photo(record, camera, phase, photo, time.time())
                if job is not None:
                    transaction.send(PREPROCESS, job)
                _save_for_review(transaction, record)
            return _as_shown(record, caller)

        try:
            with span(f"add {rides.PHASE_NAMES[phase]} photo", ride_tag(ride_id)):
                return await transact(self._context.redis, work, self._replicas)
        except OUTAGES:
            # The commit may yet arrive.
            note_claim()
            raise
        finally:
            # The same photo came twice at once, or the ride was erased meanwhile.
            if photo.blob_key and not may_be_claimed:
                await discard_photo(self._context, photo.blob_key)

    async def get_result(self, ride_id: str) -> RideResult:
        return rides.current_result(await get_ride(self._context.redis, ride_id))

    async def get_item_picture(self, ride_id: str, index: int, revision: int | None) -> bytes:
        record = await get_ride(self._context.redis, ride_id)
        if revision not in (None, record.result.revision):
            raise NotFoundError(f"ride {ride_id} is at revision {record.result.revision}")
        if not 0 <= index < len(record.result.items):
            raise NotFoundError(f"ride {ride_id} has no item {index}")
        item = record.result.items[index]
        key = record.views[item.camera].decided_blob_key
        if key in record.blob_keys:
            with suppress(MissingBlobError):
                async with self._decoding:
                    after = await self._context.blobs.get(key)
                    return await asyncio.to_thread(item_picture, after, item)
        raise NotFoundError(f"that photo of ride {ride_id} has been deleted")

    async def erase_ride(self, caller: Key, ride_id: str) -> None:
        work = partial(erase_ride, ride_id=ride_id)
        blob_keys = await transact(self._context.redis, work, self._replicas)
        log.info("erased a ride", tag=ride_tag(ride_id), key=caller.id)
        # Their deletion is queued as well, in case this fails.
        for key in blob_keys:
            await self._context.blobs.delete(key)

    async def _load_or_start(
        self, transaction: Transaction, ride_id: str, caller: Key
    ) -> RideRecord:
        record = await load_ride(transaction, ride_id)
        if record is None:
            await check_not_erased(transaction, ride_id)
            await self.door.admit(new_ride=True)
            return RideRecord(ride_id=ride_id, create_time=time.time())
        rides.check_vehicle(record, caller.vehicle_id)
        return record


def _as_shown(record: RideRecord, caller: Key) -> RideResult:
    """A vehicle learns the verdict, which may call for a retake, and nothing of the passenger."""
    result = rides.current_result(record)
    if not caller.vehicle_id:
        return result
    shown = ("ride_id", "vehicle_id", "revision", "decide_time", "verdict", "reason")
    return RideResult(
        **{field.name: value for field, value in result.ListFields() if field.name in shown}
    )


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


def _save_for_review(transaction: Transaction, record: RideRecord) -> None:
    save_ride(transaction, record)
    transaction.send(REVIEWS, RideReview(ride_id=record.ride_id))
