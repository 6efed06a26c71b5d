"""One vehicle whose cameras this process watches, and whose rides it starts and ends."""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress

from leftbehind.cameras.lookout import Lookout
from leftbehind.cameras.sights import Classifier
from leftbehind.cameras.trigger import Step, Trigger
from leftbehind.capture.intake import CAPTURE, Intake
from leftbehind.fleet.health import note_outage
from leftbehind.fleet.store import changing_vehicle, watched_cameras
from leftbehind.results import polygons_of
from leftbehind.rides.pulls import is_analysed, is_occupied
from leftbehind.rides.record import highest_take
from leftbehind.rides.store import get_ride
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, NotFoundError, OverloadError, RefusedError
from leftbehind.runtime.logs import log
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening
from leftbehind.v1.vehicle_pb2 import CameraFault
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

# Hours of rides, for which an outage of Redis is bridged in memory.
_MOST_WAITING_STEPS = 40
_RETRY_SECONDS = 1


def sources_of(vehicle: VehicleRecord) -> dict[str, str]:
    return {name: vehicle.cameras[name].url for name in watched_cameras(vehicle)}


async def last_step(context: Context, vehicle: VehicleRecord) -> Step | None:
    """Where the process that watched it before left off."""
    with suppress(NotFoundError):
        if vehicle.started_ride_id:
            record = await get_ride(context.redis, vehicle.started_ride_id)
            cameras, take = tuple(record.opening.cameras), highest_take(record)
            return Step(record.ride_id, record.ride_number, cameras, take)
    return None


class WatchedVehicle:
    def __init__(
        self,
        context: Context,
        intake: Intake,
        vehicle: VehicleRecord,
        classify: Classifier,
        last: Step | None,
    ) -> None:
        self.sources = sources_of(vehicle)
        self._context = context
        self._intake = intake
        self._vehicle_id = vehicle.vehicle_id
        self._lookout = Lookout(
            self.sources, classify, Trigger(self._vehicle_id, self.sources, last)
        )
        self._adopt(vehicle)
        self._steps: deque[Step] = deque(maxlen=_MOST_WAITING_STEPS)
        self._has_steps = asyncio.Event()
        self._outages: dict[str, CameraFault.ValueType] = {}
        self._stopping = threading.Event()
        loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._look, args=(loop,), daemon=True)
        self._thread.start()
        self._delivering = asyncio.create_task(self._deliver())

    def is_up_to_date(self, vehicle: VehicleRecord) -> bool:
        """If not, it has failed or has other cameras, and must be watched afresh."""
        is_running = self._thread.is_alive() and not self._delivering.done()
        return is_running and self.sources == sources_of(vehicle)

    async def tend(self, vehicle: VehicleRecord) -> None:
        self._adopt(vehicle)
        for name, problem in self._lookout.new_problems().items():
            about = {"vehicle": self._vehicle_id, "camera": name}
            if problem:
                log.warning("a camera gives no frames", **about, error=problem)
            else:
                log.info("a camera gives frames again", **about)
        await self._report_outages()
        if (step := self._lookout.trigger.awaited) is not None and not self._steps:
            with suppress(NotFoundError):
                record = await get_ride(self._context.redis, step.ride_id)
                if highest_take(record) == step.take and is_analysed(record):
                    self._lookout.trigger.hear(step, is_occupied(record))

    async def stop(self) -> None:
        """Delivers what it can in the time for draining."""
        self._stopping.set()
        await asyncio.to_thread(self._thread.join)
        self._has_steps.set()
        await asyncio.wait([self._delivering], timeout=self._context.settings.drain_seconds)
        self._delivering.cancel()
        if self._steps:
            log.error("photos were not stored", rides=sorted({s.ride_id for s in self._steps}))

    def _adopt(self, vehicle: VehicleRecord) -> None:
        self._lookout.zones = {name: polygons_of(c.zones) for name, c in vehicle.cameras.items()}
        self._lookout.trigger.counted_elsewhere = vehicle.ride_number

    def _look(self, loop: asyncio.AbstractEventLoop) -> None:
        try:
            for step in self._lookout.steps(self._stopping):
                loop.call_soon_threadsafe(self._queue, step)
        except Exception as error:
            log.error("watching failed", vehicle=self._vehicle_id, exc_info=error)

    def _queue(self, step: Step) -> None:
        if len(self._steps) == _MOST_WAITING_STEPS:
            log.error("photos were not stored", rides=[self._steps[0].ride_id])
        self._steps.append(step)
        self._has_steps.set()

    async def _deliver(self) -> None:
        while self._steps or self._thread.is_alive():
            if not self._steps:
                await self._has_steps.wait()
                self._has_steps.clear()
                continue
            step = self._steps[0]
            try:
                await self._store(step)
            except (*OUTAGES, OverloadError):
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except RefusedError as error:
                log.warning("a ride took no photos", ride=step.ride_id, error=str(error))
            if self._steps[0] is step:
                self._steps.popleft()

    async def _store(self, step: Step) -> None:
        opening = Opening(
            vehicle_id=self._vehicle_id, cameras=step.cameras, ride_number=step.number
        )
        await self._intake.start_ride(CAPTURE, step.ride_id, opening, by_trigger=True)
        phase = PHASE_AFTER if step.take else PHASE_BEFORE
        await self._intake.add_photos(CAPTURE, step.ride_id, phase, step.take or 1, step.photos)

    async def _report_outages(self) -> None:
        outages = self._lookout.faults()
        if outages == self._outages:
            return

        async def note(transaction: Transaction) -> None:
            async with changing_vehicle(transaction, self._vehicle_id) as vehicle:
                for name in outages.keys() & vehicle.cameras.keys():
                    note_outage(vehicle.cameras[name], outages[name], time.time())

        await transact(self._context.redis, note)
        self._outages = outages
