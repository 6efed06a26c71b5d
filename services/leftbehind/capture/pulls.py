"""Takes a ride's photos from its vehicle's cameras. rides/pulls.py says when."""

import asyncio
import time
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from leftbehind.cameras.addresses import CameraError, shown
from leftbehind.capture.classifier import load_classifier
from leftbehind.capture.intake import CAPTURE, Intake
from leftbehind.fleet.setup import sourced_cameras
from leftbehind.fleet.store import find_vehicle
from leftbehind.results import polygons_of
from leftbehind.rides.pulls import is_occupied, is_timely, lacks, outdate_after_photo
from leftbehind.rides.store import get_ride
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ConflictError, NotFoundError, NotMineError, OverloadError
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import PULLS
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import Pull
from leftbehind.v1.record_pb2 import (
    ORIGIN_SEEN_BADLY,
    ORIGIN_SEEN_EMPTY,
    ORIGIN_SEEN_OCCUPIED,
    Origin,
    RideRecord,
)
from leftbehind.v1.ride_pb2 import PHASE_BEFORE
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

if TYPE_CHECKING:
    from leftbehind.cameras.sights import Classifier

# Most of a pull is waiting, and a camera that is out of coverage holds its place for seconds.
RIDES_AT_ONCE, CAMERAS_AT_ONCE = 32, 64
_AGAIN_SECONDS = 2
# The classifier can take a coat for a person, so it holds back a retake for no longer than this.
_SECOND_OPINION_SECONDS = 20


class Shot(NamedTuple):
    photo: bytes
    # What the classifier saw in it.
    origin: "Origin.ValueType"


class Puller:
    def __init__(self, context: Context, intake: Intake, threads: Executor) -> None:
        self._context = context
        self._intake = intake
        self._threads = threads

    @property
    def subscription(self) -> Subscription[Pull]:
        return Subscription(PULLS, self._handle, RIDES_AT_ONCE, acts_outside=True)

    async def _handle(self, pull: Pull, transaction: Transaction) -> None:
        # The ride was erased or closed, or another caller has sent that take.
        with suppress(NotFoundError, ConflictError):
            try:
                is_done = await self._try(pull)
            except OverloadError:
                is_done = False
            if not is_done:
                transaction.set_timer(PULLS, pull, time.time() + _AGAIN_SECONDS)

    async def _try(self, pull: Pull) -> bool:
        record = await get_ride(self._context.redis, pull.ride_id)
        vehicle = await find_vehicle(self._context.redis, record.opening.vehicle_id)
        cameras = [name for name in sourced_cameras(vehicle) if name in record.opening.cameras]
        wanted = {name for name in cameras if lacks(pull, record, name)}
        if not wanted:
            return True
        # A passenger whom one camera sees counts for all, so all are asked each time.
        shots = (
            await self._shoot(vehicle, cameras) if self._is_timely(pull, record, vehicle) else None
        )
        # The ride can have ended, or the next one begun, while the cameras were answering.
        record = await get_ride(self._context.redis, pull.ride_id)
        vehicle = await find_vehicle(self._context.redis, record.opening.vehicle_id)
        if shots is None or not self._is_timely(pull, record, vehicle):
            return await self._give_up(pull, wanted)

        if any(origin == ORIGIN_SEEN_OCCUPIED for _, origin in shots.values()):
            if pull.phase == PHASE_BEFORE:
                # What the passenger will leave may already lie on the seat.
                return await self._give_up(pull, wanted)
            if pull.take > 1 and not _needs_second_opinion(record):
                return False
        got = wanted & shots.keys()
        if got:
            missed = wanted - got if pull.take > 1 else set()
            await self._intake.add_photos(
                CAPTURE,
                pull.ride_id,
                pull.phase,
                pull.take,
                {name: shots[name].photo for name in got},
                {name: shots[name].origin for name in got},
                also=partial(_outdate, missed),
            )
        return got == wanted

    def _is_timely(self, pull: Pull, record: RideRecord, vehicle: VehicleRecord) -> bool:
        retake_seconds = self._context.settings.retake_seconds
        return is_timely(pull, record, vehicle, retake_seconds, time.time())

    async def _give_up(self, pull: Pull, cameras: set[str]) -> bool:
        def note_loss(record: RideRecord) -> None:
            for camera in cameras:
                record.views[camera].before_is_lost = True

        if pull.phase == PHASE_BEFORE:
            await self._intake.add_photos(CAPTURE, pull.ride_id, pull.phase, 1, {}, also=note_loss)
        return True

    async def _shoot(self, vehicle: VehicleRecord, cameras: list[str]) -> dict[str, Shot]:
        try:
            classify = await load_classifier(self._context.settings)
        except ConflictError as error:
            raise NotMineError(str(error)) from None
        run = partial(asyncio.get_running_loop().run_in_executor, self._threads)
        shots = await asyncio.gather(*(run(_shot, vehicle, name, classify) for name in cameras))
        return {name: shot for name, shot in zip(cameras, shots, strict=True) if shot}


def _shot(vehicle: VehicleRecord, name: str, classify: "Classifier") -> Shot | None:
    from leftbehind.cameras.pulling import pull

    camera = vehicle.cameras[name]
    try:
        sight = pull(camera.url, classify, polygons_of(camera.zones))
    except CameraError as error:
        about = {"vehicle": vehicle.vehicle_id, "camera": name, "source": shown(camera.url)}
        log.warning("a camera gave no photo", **about, error=str(error))
        return None
    seen = ORIGIN_SEEN_OCCUPIED if sight.is_occupied else ORIGIN_SEEN_EMPTY
    return Shot(sight.frame.photo(), seen if sight.fault is None else ORIGIN_SEEN_BADLY)


def _needs_second_opinion(record: RideRecord) -> bool:
    last_time = max(view.pair_time for view in record.views.values())
    return is_occupied(record) and time.time() > last_time + _SECOND_OPINION_SECONDS


def _outdate(cameras: set[str], record: RideRecord) -> None:
    for camera in cameras:
        outdate_after_photo(record, camera)
