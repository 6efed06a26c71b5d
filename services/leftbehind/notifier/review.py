"""Looks at a ride: stores and announces a new verdict, and deletes what is past its time."""

import math
import time
from dataclasses import replace
from itertools import product

from leftbehind.results import RANKING, reason_name, verdict_name
from leftbehind.rides.deletion import delete_photos, forget_ride, note_spare_photos
from leftbehind.rides.policy import Policy, photos_of_people
from leftbehind.rides.record import add_analysis
from leftbehind.rides.store import load_ride, save_ride
from leftbehind.rides.verdict import decide, event_id, says_the_same
from leftbehind.runtime import metrics
from leftbehind.runtime.load import door_open_time
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import RESULTS, REVIEWS, Stream, results_kept_seconds, ride_tag
from leftbehind.runtime.tracing import end_trace
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import Job, RideReview
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_INCONCLUSIVE, Reason
from leftbehind.v1.ride_pb2 import RideResult


class Reviewer:
    def __init__(self, policy: Policy, channels: list[Stream[RideResult]]) -> None:
        """Each revision goes to every channel, a queue of its own, so none holds up another."""
        self._policy = policy
        self._channels = channels
        # A series that first appears at 1 has no rate.
        for verdict, reason in product(RANKING, Reason.values()):
            if bool(reason) == (verdict == VERDICT_INCONCLUSIVE):
                metrics.VERDICTS.labels(verdict_name(verdict), reason_name(reason) or "")

    async def review(
        self, transaction: Transaction, ride_id: str, job: Job | None = None, crowded: bool = False
    ) -> None:
        """`job` is a finished analysis to add first. If `crowded`, spare photos go at once."""
        record = await load_ride(transaction, ride_id)
        if record is None:
            return note_spare_photos(transaction, ride_id, None)
        as_loaded = RideRecord()
        as_loaded.CopyFrom(record)
        policy = self._policy
        if not record.HasField("result"):
            policy = replace(policy, door_open_time=await door_open_time(transaction.redis))
        now = time.time()
        if job is not None:
            add_analysis(record, job)

        verdict = decide(record, policy, now)
        if verdict is not None and not says_the_same(verdict, record.result):
            self._announce(transaction, record, verdict, now)

        if _has_come(policy.record_end_time(record), now):
            return forget_ride(transaction, record)
        if _has_come(policy.people_end_time(record), now):
            delete_photos(transaction, record, photos_of_people(record))
        # An occupied ride's are not spare: its retake is still to come.
        is_clear = record.result.verdict == VERDICT_CLEAR
        if _has_come(policy.photos_end_time(record), math.inf if crowded and is_clear else now):
            delete_photos(transaction, record, record.blob_keys)
            record.photos_deleted = True
        note_spare_photos(
            transaction, ride_id, policy.photos_end_time(record) if is_clear else None
        )
        if record != as_loaded:
            save_ride(transaction, record)
        if (review_time := policy.next_review_time(record, now)) is not None:
            transaction.set_timer(REVIEWS, RideReview(ride_id=ride_id), review_time)

    def _announce(
        self, transaction: Transaction, record: RideRecord, verdict: RideResult, now: float
    ) -> None:
        verdict.revision = record.result.revision + 1
        verdict.event_id = event_id(record, verdict)
        verdict.decide_time.FromMicroseconds(int(now * 1e6))
        record.result.CopyFrom(verdict)
        for view in record.views.values():
            view.decided_blob_key = view.after.blob_key
        transaction.publish(RESULTS, verdict, results_kept_seconds(self._policy.keep_rides_seconds))
        for channel in self._channels:
            transaction.send(channel, verdict)
        transaction.after_commit(lambda: _report(record, now))


def _report(record: RideRecord, now: float) -> None:
    result = record.result
    verdict = verdict_name(result.verdict)
    log.info("decided", ride=record.ride_id, verdict=verdict, revision=result.revision)
    metrics.VERDICTS.labels(verdict, reason_name(result.reason) or "").inc()
    # A ride that waited for a photo says nothing about how quick the services are.
    if record.views and all(view.result.model for view in result.cameras):
        last_pair_time = max(view.pair_time for view in record.views.values())
        metrics.DECIDING_SECONDS.observe(max(0, now - last_pair_time))
    if result.revision == 1:
        attributes = {"ride.id": record.ride_id, "ride.verdict": verdict}
        end_trace(ride_tag(record.ride_id), record.create_time, now, attributes)


def _has_come(moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now
