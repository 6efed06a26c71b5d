"""Sends what is in the spool, in order, whenever the server can be reached."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc

from leftbehind.cameras.lookout import Lookout
from leftbehind.cameras.trigger import Step
from leftbehind.client import Client, ServerError
from leftbehind.results import polygons_of
from leftbehind.v1.result_pb2 import VERDICT_OCCUPIED, VERDICT_PENDING
from leftbehind.v1.ride_pb2 import RideResult
from leftbehind.v1.vehicle_pb2 import Vehicle
from leftbehind.vision.photos import PhotoError
from leftbehind.watch.spool import Spool

_ROUND_SECONDS = 1
_VEHICLE_SECONDS = 60
# The ride was erased or has been closed, or the step is faulty: no later try can do better.
_FINAL = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.INVALID_ARGUMENT)
_WRONG_KEY = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)


class Uploader:
    def __init__(
        self,
        client: Client,
        vehicle_id: str,
        spool: Spool,
        lookout: Lookout | None,
        say: Callable[[str], None],
    ) -> None:
        self.wake = threading.Event()
        self._client = client
        self._vehicle_id = vehicle_id
        self._spool = spool
        self._lookout = lookout
        self._say = say
        self._problem = ""
        self._vehicle_time = -math.inf
        self._adopt(spool.vehicle())

    def run_round(self, is_attended: bool) -> bool:
        """Sends one step. True if the spool is empty. Only somebody who attends can mend a key."""
        self.wake.clear()
        try:
            self.fetch_vehicle()
            if (found := self._spool.oldest_unsent()) is not None:
                self._send(found[1])
                self._spool.mark_sent(found[0])
            else:
                self._hear_verdict()
        except ServerError as error:
            if is_attended and error.code in _WRONG_KEY:
                raise
            if str(error) != self._problem and not error.retry_seconds:
                self._say(f"keeping rides in the spool: {error}")
            self._problem = str(error)
            time.sleep(error.retry_seconds or _ROUND_SECONDS)
            return self._spool.oldest_unsent() is None
        self._problem = ""
        return found is None

    def idle(self) -> None:
        self.wake.wait(_ROUND_SECONDS)

    def fetch_vehicle(self) -> None:
        """For its zones, and for its count of rides in case this spool is a new one."""
        if time.monotonic() - self._vehicle_time < _VEHICLE_SECONDS:
            return
        try:
            vehicle = self._client.get_vehicle(self._vehicle_id)
        except ServerError as error:
            if error.code != grpc.StatusCode.NOT_FOUND:
                raise
            vehicle = Vehicle()
        self._vehicle_time = time.monotonic()
        if vehicle != self._spool.vehicle():
            self._spool.keep_vehicle(vehicle)
            self._adopt(vehicle)

    def _adopt(self, vehicle: Vehicle) -> None:
        if self._lookout is not None:
            self._lookout.zones = {c.name: polygons_of(c.zones) for c in vehicle.cameras}
            self._lookout.trigger.counted_elsewhere = vehicle.ride_number

    def _send(self, step: Step) -> None:
        try:
            self._open(step)
            try:
                self._add_photos(step)
            except ServerError as error:
                if error.code != grpc.StatusCode.FAILED_PRECONDITION or step.take < 2:
                    raise
                # The ride was cleared and closed while this retake waited. As a ride of its own, it
                # is compared with the last empty view, which is that ride's after photo.
                step = replace(step, ride_id=f"{step.ride_id}-{step.take}", number=step.number + 1)
                self._open(step)
                self._add_photos(step)
        except (ServerError, PhotoError) as error:
            if isinstance(error, ServerError) and error.code not in _FINAL:
                raise
            self._say(f"ride {step.ride_id}: the server will never take its photos: {error}")
        else:
            self._say(f"ride {step.ride_id}: sent its {step.phase} photos")

    def _add_photos(self, step: Step) -> None:
        def add(camera: str) -> None:
            photo = step.photos[camera]
            self._client.add_photo(step.ride_id, camera, step.phase, photo, step.take or 1)

        # Side by side, so that one camera's retake is not judged with another's earlier take.
        with ThreadPoolExecutor() as pool:
            list(pool.map(add, step.photos))

    def _hear_verdict(self) -> None:
        if self._lookout is not None and (step := self._lookout.trigger.awaited) is not None:
            # A vehicle's key cannot read a ride, but the answer to an opening has the verdict.
            verdict = self._open(step).verdict
            if verdict != VERDICT_PENDING:
                self._lookout.trigger.hear(step, verdict == VERDICT_OCCUPIED)

    def _open(self, step: Step) -> RideResult:
        return self._client.open_ride(
            step.ride_id, self._vehicle_id, step.cameras, ride_number=step.number
        )
