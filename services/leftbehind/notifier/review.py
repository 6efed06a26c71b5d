"""Looks at a ride: stores and announces a new verdict, and deletes what is past its time."""

import math
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from copy import deepcopy
from dataclasses import replace
from itertools import product

from leftbehind.fleet.empty_views import drop_deleted_views, hand_over_empty_views
from leftbehind.fleet.erasure import forget_name
from leftbehind.fleet.store import changing_vehicle
from leftbehind.notifier.notices import Teller
from leftbehind.notifier.vehicles import add_stand_in, cameras_wanting_stand_in, learn_from
from leftbehind.results import RANKING, reason_name, verdict_name
from leftbehind.rides.deletion import delete_photos, forget_ride, note_spare_photos
from leftbehind.rides.deliveries import log_verdict_queued, take_attempt
from leftbehind.rides.examples import is_in_sample
from leftbehind.rides.findings import follow_findings
from leftbehind.rides.policy import Policy
from leftbehind.rides.pulls import ask_for_retake
from leftbehind.rides.record import add_analysis
from leftbehind.rides.store import load_ride, save_ride
from leftbehind.rides.verdict import decide, event_id, says_the_same
from leftbehind.runtime import metrics
from leftbehind.runtime.context import Context
from leftbehind.runtime.load import door_open_time
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import (
    PULLS,
    RESULTS,
    REVIEWS,
    Stream,
    results_kept_seconds,
    ride_tag,
)
from leftbehind.runtime.tracing import end_trace
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.case_pb2 import Attempt
from leftbehind.v1.queue_pb2 import Job, RideReview
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_CANCELLED, VERDICT_CLEAR, VERDICT_INCONCLUSIVE, Reason
from leftbehind.v1.ride_pb2 import RideResult
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord


class Reviewer:
    def __init__(
        self, context: Context, policy: Policy, channels: list[Stream[RideResult]], teller: Teller
    ) -> None:
        """Each revision goes to every channel, a queue of its own, so none holds up another."""
        self._context = context
        self._policy = policy
        self._channels = channels
        self._teller = teller
        # A series that first appears at 1 has no rate.
        for verdict, reason in product(RANKING, Reason.values()):
            if bool(reason) == (verdict == VERDICT_INCONCLUSIVE):
                metrics.VERDICTS.labels(verdict_name(verdict), reason_name(reason) or "")

    async def review(
        self,
        transaction: Transaction,
        ride_id: str,
        news: Job | Attempt | None = None,
        crowded: bool = False,
    ) -> None:
        """`news` is an analysis or an attempt to add. If `crowded`, spare photos go at once."""
        record = await load_ride(transaction, ride_id)
        if record is None:
            return note_spare_photos(transaction, ride_id, None)
        as_loaded = deepcopy(record)
        policy = self._policy
        if not record.HasField("result") or record.late_time:
            policy = replace(policy, door_open_time=await door_open_time(transaction.redis))
        now = time.time()
        if isinstance(news, Job):
            add_analysis(record, news)
        elif news is not None:
            take_attempt(record.case, news)

        lacking = cameras_wanting_stand_in(record, overdue=now >= policy.photos_due_time(record))
        telling_time = None
        # Most reviews end here, without contending for the vehicle.
        if lacking or record.HasField("result") or decide(record, policy, now) is not None:
            async with _vehicle_of(transaction, record) as vehicle:
                for camera in lacking:
                    await add_stand_in(self._context, transaction, vehicle, record, camera, now)
                self._settle(transaction, vehicle, record, policy, now)
                if _has_come(policy.record_end_time(record), now):
                    return _forget(transaction, vehicle, record)
                _delete_old_photos(transaction, vehicle, record, policy, now, crowded)
                telling_time = self._teller.tell(transaction, record, vehicle, now)
        if now < record.end_time + policy.retake_seconds and (asked := ask_for_retake(record, now)):
            transaction.set_timer(PULLS, *asked)
        if record != as_loaded:
            save_ride(transaction, record)
        if times := list(filter(None, (policy.next_review_time(record, now), telling_time))):
            transaction.set_timer(REVIEWS, RideReview(ride_id=ride_id), min(times))

    async def redeliver(self, transaction: Transaction, ride_id: str) -> None:
        record = await load_ride(transaction, ride_id)
        if record is not None and record.HasField("result"):
            for channel in self._channels:
                transaction.send(channel, record.result)

    def _settle(
        self,
        transaction: Transaction,
        vehicle: VehicleRecord,
        record: RideRecord,
        policy: Policy,
        now: float,
    ) -> None:
        if (verdict := decide(record, policy, now)) is None:
            return
        record.ClearField("late_time")
        if not says_the_same(verdict, record.result):
            self._announce(transaction, record, verdict, now)
        else:
            follow_findings(record, verdict, now)
        if record.HasField("opening"):
            learn_from(transaction, vehicle, record, verdict, now)
        for view in record.views.values():
            view.ClearField("sketch")
            view.ClearField("absent_dismissals")

    def _announce(
        self, transaction: Transaction, record: RideRecord, verdict: RideResult, now: float
    ) -> None:
        verdict.revision = record.result.revision + 1
        verdict.event_id = event_id(record, verdict)
        # Never rounded up past `now`, which would put off what is due at the verdict.
        verdict.decide_time.FromMicroseconds(math.ceil(now * 1e6) - 1)
        record.result.CopyFrom(verdict)
        for view in record.views.values():
            view.decided_blob_key = view.after.blob_key
        if verdict.revision == 1 and (seconds := _deciding_seconds(record, now)) is not None:
            record.deciding_seconds = seconds
        record.is_sampled = is_in_sample(record.ride_id, self._policy.keep_clear_share)
        follow_findings(record, verdict, now)
        transaction.publish(RESULTS, verdict, results_kept_seconds(self._policy.keep_rides_seconds))
        # A cancellation is news only to those who have had an alert.
        if verdict.verdict != VERDICT_CANCELLED or verdict.revision > 1:
            for channel in self._channels:
                transaction.send(channel, verdict)
                log_verdict_queued(record.case, verdict, channel.name, now)
        transaction.after_commit(lambda: _report(record, now))


def _vehicle_of(
    transaction: Transaction, record: RideRecord
) -> AbstractAsyncContextManager[VehicleRecord]:
    if record.HasField("opening"):
        return changing_vehicle(transaction, record.opening.vehicle_id)
    return nullcontext(VehicleRecord())


def _forget(transaction: Transaction, vehicle: VehicleRecord, record: RideRecord) -> None:
    hand_over_empty_views(vehicle, record)
    forget_name(vehicle, record.ride_id)
    forget_ride(transaction, record)


def _delete_old_photos(
    transaction: Transaction,
    vehicle: VehicleRecord,
    record: RideRecord,
    policy: Policy,
    now: float,
    crowded: bool,
) -> None:
    if people := [key for key, end in policy.people_end_times(record).items() if end <= now]:
        delete_photos(transaction, record, people)
    # An occupied ride's are not spare: its retake is still to come.
    is_spare = record.result.verdict in (VERDICT_CLEAR, VERDICT_CANCELLED)
    if _has_come(policy.photos_end_time(record), math.inf if crowded and is_spare else now):
        # Empty views must not fill a store that is short of room for rides.
        if not crowded:
            hand_over_empty_views(vehicle, record)
        delete_photos(transaction, record, record.blob_keys)
        record.photos_deleted = True
    drop_deleted_views(vehicle, record)
    end_time = policy.photos_end_time(record) if is_spare else None
    note_spare_photos(transaction, record.ride_id, end_time)


def _report(record: RideRecord, now: float) -> None:
    result = record.result
    verdict = verdict_name(result.verdict)
    log.info("decided", ride=record.ride_id, verdict=verdict, revision=result.revision)
    metrics.VERDICTS.labels(verdict, reason_name(result.reason) or "").inc()
    if (seconds := _deciding_seconds(record, now)) is not None:
        metrics.DECIDING_SECONDS.observe(seconds)
    if result.revision == 1:
        attributes = {"ride.id": record.ride_id, "ride.verdict": verdict}
        end_trace(ride_tag(record.ride_id), record.create_time, now, attributes)


def _deciding_seconds(record: RideRecord, now: float) -> float | None:
    """None for a ride that waited for a photo, which says nothing of how quick the services are."""
    cameras = record.result.cameras
    if cameras and all(view.result.model for view in cameras):
        return max(0, now - max(view.pair_time for view in record.views.values()))
    return None


def _has_come(moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now
