"""Where a ride and its photos enter. The gRPC and the HTTP API both call this."""

import time
from collections.abc import Awaitable, Callable, Mapping
from copy import deepcopy
from functools import partial

from leftbehind.capture.door import Door
from leftbehind.capture.openings import check_opening
from leftbehind.fleet.erasure import erase_ride
from leftbehind.fleet.setup import camera_setup, send_for_analysis, sourced_cameras
from leftbehind.fleet.store import changing_vehicle, find_vehicle, watched_cameras
from leftbehind.names import MAX_TAKE
from leftbehind.rides import record as rides
from leftbehind.rides.pulls import is_overtaken
from leftbehind.rides.store import check_not_erased, load_ride, save_ride
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, ConflictError, ForbiddenError, RefusedError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.logs import log
from leftbehind.runtime.parking import claim_photo, discard_photo, park_photo
from leftbehind.runtime.streams import PULLS, REVIEWS, ride_tag
from leftbehind.runtime.tracing import span
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.analysis_pb2 import CameraSetup
from leftbehind.v1.key_pb2 import Key
from leftbehind.v1.queue_pb2 import Pull, RideReview
from leftbehind.v1.record_pb2 import ORIGIN_UNSPECIFIED, Origin, RideRecord, StoredPhoto
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening, Phase, RideResult
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

Change = Callable[[Transaction, RideRecord], Awaitable[None]]
# The caller of what capture does by itself.
CAPTURE = Key(id="capture")


class Intake:
    def __init__(self, context: Context) -> None:
        self.door = Door(context)
        self._context = context
        self._replicas = context.settings.confirming_replicas

    async def open_ride(self, caller: Key, ride_id: str, opening: Opening) -> RideResult:
        check_opening(opening, caller)
        return await self._change(caller, ride_id, "open ride", partial(self._open, opening))

    async def start_ride(
        self, caller: Key, ride_id: str, opening: Opening, by_trigger: bool = False
    ) -> RideResult:
        """Opens a ride that is starting now. The trigger brings its own photos."""

        async def start(transaction: Transaction, record: RideRecord) -> None:
            async with changing_vehicle(transaction, opening.vehicle_id) as vehicle:
                is_new = not (record.start_time or record.end_time or record.first_after_time)
                if is_new and not by_trigger:
                    _check_startable(vehicle)
                if not opening.cameras:
                    opening.cameras.extend(record.opening.cameras or sourced_cameras(vehicle))
                check_opening(opening, caller)
                await self._open(opening, transaction, record)
                if is_new and not record.is_cancelled and not is_overtaken(record, vehicle):
                    record.ride_number = opening.ride_number or vehicle.ride_number + 1
                    vehicle.ride_number = max(vehicle.ride_number, record.ride_number)
                    vehicle.previous_start_time = vehicle.start_time
                    record.start_time = vehicle.start_time = time.time()
                    vehicle.started_ride_id = ride_id if by_trigger else ""
                    if not by_trigger:
                        transaction.send(PULLS, Pull(ride_id=ride_id, phase=PHASE_BEFORE, take=1))

        return await self._change(caller, ride_id, "start ride", start)

    async def end_ride(self, caller: Key, ride_id: str) -> RideResult:
        async def end(transaction: Transaction, record: RideRecord) -> None:
            if caller.vehicle_id and not record.HasField("opening"):
                raise ForbiddenError("a vehicle's key may end only a ride that is open")
            if not record.end_time:
                record.end_time = time.time()
                _pull_after_photos(transaction, record, await self._vehicle_of(record))

        return await self._change(caller, ride_id, "end ride", end)

    async def cancel_ride(self, caller: Key, ride_id: str) -> None:
        async def cancel(_transaction: Transaction, record: RideRecord) -> None:
            record.is_cancelled = True

        await self._change(caller, ride_id, "cancel ride", cancel)

    async def add_photo(
        self, caller: Key, ride_id: str, camera: str, phase: Phase.ValueType, take: int, data: bytes
    ) -> RideResult:
        return await self.add_photos(caller, ride_id, phase, take, {camera: data})

    async def add_photos(
        self,
        caller: Key,
        ride_id: str,
        phase: Phase.ValueType,
        take: int,
        photos: Mapping[str, bytes],
        origins: Mapping[str, "Origin.ValueType"] | None = None,
        also: Callable[[RideRecord], None] = lambda _: None,
    ) -> RideResult:
        """Adds them in one step. Returns once they, and their analyses, are on disk."""
        if phase not in rides.PHASE_NAMES:
            raise RefusedError("the phase must be before or after")
        if not 1 <= take <= MAX_TAKE:
            raise RefusedError(f"the take must be from 1 to {MAX_TAKE}")
        await self.door.admit()
        stored: dict[str, StoredPhoto] = {}
        for camera, data in photos.items():
            digest = await admit_photo(data, rides.PHASE_NAMES[phase])
            stored[check_id(camera, "camera")] = StoredPhoto(
                sha256=digest,
                take=take,
                vehicle_id=caller.vehicle_id,
                origin=origins[camera] if origins else ORIGIN_UNSPECIFIED,
            )
        may_be_claimed: set[str] = set()

        async def add(transaction: Transaction, record: RideRecord) -> None:
            for camera, photo in stored.items():
                if rides.wants_photo(record, camera, phase, photo):
                    if not photo.blob_key:
                        photo.blob_key = await park_photo(self._context, photos[camera])
                    claim_photo(transaction, photo.blob_key)
                    transaction.after_commit(partial(may_be_claimed.add, camera))
                    if job := rides.add_photo(record, camera, phase, photo, time.time()):
                        send_for_analysis(transaction, job, await self._vehicle_of(record))
            also(record)

        try:
            return await self._change(caller, ride_id, f"add {rides.PHASE_NAMES[phase]} photo", add)
        except OUTAGES:
            # The commit may yet arrive.
            may_be_claimed.update(stored)
            raise
        finally:
            # The same photo came twice at once, or the ride was erased meanwhile.
            for camera in stored.keys() - may_be_claimed:
                if stored[camera].blob_key:
                    await discard_photo(self._context, stored[camera].blob_key)

    async def erase_ride(self, caller: Key, ride_id: str) -> None:
        work = partial(erase_ride, ride_id=ride_id)
        blob_keys = await transact(self._context.redis, work, self._replicas)
        log.info("erased a ride", tag=ride_tag(ride_id), key=caller.id)
        # Their deletion is queued as well, in case this fails.
        for key in blob_keys:
            await self._context.blobs.delete(key)

    async def _open(self, opening: Opening, transaction: Transaction, record: RideRecord) -> None:
        if record.opening == opening:
            return
        rides.open_ride(record, opening)
        rides.note_arrival(record, now := time.time())
        if record.views or record.end_time:
            vehicle = await self._vehicle_of(record)
            for camera in record.views:
                if camera_setup(vehicle, camera) != CameraSetup() and (
                    job := rides.analyse_again(record, camera, now)
                ):
                    send_for_analysis(transaction, job, vehicle)
            _pull_after_photos(transaction, record, vehicle)

    async def _change(self, caller: Key, ride_id: str, name: str, change: Change) -> RideResult:
        """Whichever call about a ride comes first makes its record."""

        async def work(transaction: Transaction) -> RideResult:
            record = await load_ride(transaction, ride_id)
            if record is None:
                await check_not_erased(transaction, ride_id)
                await self.door.admit(new_ride=True)
                record = RideRecord(ride_id=ride_id, create_time=time.time())
            rides.check_vehicle(record, caller.vehicle_id)
            as_loaded = deepcopy(record)
            await change(transaction, record)
            if record != as_loaded:
                save_ride(transaction, record)
                transaction.send(REVIEWS, RideReview(ride_id=ride_id))
            return _as_shown(record, caller)

        with span(name, ride_tag(ride_id)):
            return await transact(self._context.redis, work, self._replicas)

    async def _vehicle_of(self, record: RideRecord) -> VehicleRecord:
        """Ahead of the opening, a vehicle's own key says which it is."""
        senders = (photo.vehicle_id for photo in rides.current_photos(record))
        vehicle_id = record.opening.vehicle_id or max(senders, default="")
        return await find_vehicle(self._context.redis, vehicle_id)


def _check_startable(vehicle: VehicleRecord) -> None:
    if watched_cameras(vehicle):
        raise ConflictError(f"vehicle {vehicle.vehicle_id} has a trigger, which starts its rides")
    if not sourced_cameras(vehicle):
        raise ConflictError(
            f"vehicle {vehicle.vehicle_id} has no camera with a source: have an administrator "
            "set one, or open the ride and send its photos"
        )


def _pull_after_photos(
    transaction: Transaction, record: RideRecord, vehicle: VehicleRecord
) -> None:
    is_pulled = {*record.opening.cameras} & {*sourced_cameras(vehicle)}
    if record.end_time and is_pulled and not watched_cameras(vehicle):
        record.pulled_take = 1
        transaction.send(PULLS, Pull(ride_id=record.ride_id, phase=PHASE_AFTER, take=1))


def _as_shown(record: RideRecord, caller: Key) -> RideResult:
    """A vehicle learns the verdict, which may call for a retake, and nothing of the passenger."""
    result = rides.current_result(record)
    if not caller.vehicle_id:
        return result
    shown = ("ride_id", "vehicle_id", "revision", "decide_time", "verdict", "reason")
    return RideResult(
        **{field.name: value for field, value in result.ListFields() if field.name in shown}
    )
