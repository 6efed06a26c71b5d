"""What a ride takes from its vehicle, and what it leaves there for the next one."""

import time
import zlib
from functools import partial

from leftbehind.fleet import empty_views, unclaimed
from leftbehind.fleet.dismissals import end_dismissals_of_what_went
from leftbehind.fleet.health import fault_of, judge_camera
from leftbehind.fleet.setup import has_room_for, send_for_analysis
from leftbehind.fleet.store import changing_vehicle
from leftbehind.rides.record import add_photo
from leftbehind.rides.store import load_ride, save_ride
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, describe
from leftbehind.runtime.logs import log
from leftbehind.runtime.parking import claim_photo, park_photo
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.ride_pb2 import PHASE_BEFORE, RideResult
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord
from leftbehind.vehicle_json import fault_name


def cameras_wanting_stand_in(record: RideRecord, overdue: bool) -> list[str]:
    return [
        name
        for name, view in record.views.items()
        if not view.HasField("before")
        and (overdue or view.before_is_lost)
        and view.after.blob_key in record.blob_keys
        and not record.is_cancelled
    ]


async def add_stand_in(
    context: Context,
    transaction: Transaction,
    vehicle: VehicleRecord,
    record: RideRecord,
    camera: str,
    now: float,
) -> None:
    if (photo := empty_views.stand_in_for(vehicle, record, camera)) is None:
        return
    try:
        # The ride gets a copy, since the vehicle's own is about to be replaced.
        photo.blob_key = await park_photo(context, await context.blobs.get(photo.blob_key))
    except (MissingBlobError, OSError, *OUTAGES) as error:
        # To wait for room in a full store would hold up the verdicts that make that room.
        log.warning("cannot use a stand-in", ride=record.ride_id, error=describe(error))
        return
    claim_photo(transaction, photo.blob_key)
    if (job := add_photo(record, camera, PHASE_BEFORE, photo, now)) is not None:
        send_for_analysis(transaction, job, vehicle)


def learn_from(
    transaction: Transaction,
    vehicle: VehicleRecord,
    record: RideRecord,
    verdict: RideResult,
    now: float,
) -> None:
    """`verdict` is as things stand, and has a revision only if it is news."""
    # Once for each state, or an old ride's timers would bring back a vehicle that was deleted.
    if record.learnt == (state := _checksum(record)):
        return
    record.learnt = state
    vehicle.ride_number = max(vehicle.ride_number, record.opening.ride_number)
    if verdict.revision:
        unclaimed.follow_items(vehicle, record)
    end_dismissals_of_what_went(vehicle, record)
    for name in empty_views.remember_empty_views(vehicle, record):
        for job in unclaimed.searches(vehicle, record, name):
            send_for_analysis(transaction, job, vehicle)

    # A ride with no after photo at all says more of the car's coverage than of any camera.
    counts_silence = verdict.revision == 1 and (record.first_after_time or record.pulled_take)
    for each in verdict.cameras:
        view = record.views.get(each.camera) or View()
        is_due = not view.is_judged if view.HasField("after") else counts_silence
        if is_due and has_room_for(vehicle, each.camera):
            camera = vehicle.cameras[each.camera]
            old_fault = fault_of(camera)
            view.is_judged = judge_camera(camera, view, each.result, now) and view.HasField("after")
            if fault_of(camera) != old_fault:
                fault = fault_name(fault_of(camera))
                transaction.after_commit(partial(_report, vehicle.vehicle_id, each.camera, fault))


async def take_search(transaction: Transaction, job: Job) -> None:
    record = await load_ride(transaction, job.search.ride_id)
    if record is None:
        return
    async with changing_vehicle(transaction, record.opening.vehicle_id) as vehicle:
        if unclaimed.note_gone_items(record, job, time.time()):
            unclaimed.stop_following(vehicle, record.ride_id, job.search.camera)
    save_ride(transaction, record)


def _checksum(record: RideRecord) -> int:
    views = [
        (view.before.blob_key, view.after.blob_key, view.round, view.result.verdict)
        for _, view in sorted(record.views.items())
    ]
    return zlib.crc32(repr((record.result.revision, views)).encode())


def _report(vehicle: str, camera: str, fault: str | None) -> None:
    if fault is None:
        log.info("a camera is well again", vehicle=vehicle, camera=camera)
    else:
        log.warning("a camera has a fault", vehicle=vehicle, camera=camera, fault=fault)
