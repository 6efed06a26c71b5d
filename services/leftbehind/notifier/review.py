"""Looks at a ride: stores and announces a new verdict, and deletes what is past its time."""

import math
import time
import uuid

from leftbehind.results import verdict_name
from leftbehind.rides.policy import Policy
from leftbehind.rides.record import add_analysis
from leftbehind.rides.store import delete_ride, load_ride, save_ride
from leftbehind.rides.verdict import decide, says_the_same
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import DELETIONS, RESULTS, REVIEWS, Stream
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import BlobDeletion, Job, RideReview
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.ride_pb2 import RideResult

# How far back a watcher can resume.
RESULTS_KEPT_SECONDS = 86400


class Reviewer:
    def __init__(self, policy: Policy, channels: list[Stream[RideResult]]) -> None:
        """Each revision goes to every channel, a queue of its own, so none holds up another."""
        self._policy = policy
        self._channels = channels

    async def review(self, transaction: Transaction, ride_id: str, job: Job | None = None) -> None:
        """`job` is a finished analysis to add first."""
        record = await load_ride(transaction, ride_id)
        if record is None:
            return
        as_loaded = RideRecord()
        as_loaded.CopyFrom(record)
        now = time.time()
        if job is not None:
            add_analysis(record, job)

        verdict = decide(record, self._policy, now)
        if verdict is not None and not says_the_same(verdict, record.result):
            self._announce(transaction, record, verdict, now)

        timer = RideReview(ride_id=ride_id)
        if _has_come(self._policy.record_end_time(record), now):
            _delete_photos(transaction, record)
            delete_ride(transaction, ride_id)
            transaction.cancel_timer(REVIEWS, timer)
            return
        if _has_come(self._policy.photos_end_time(record), now):
            _delete_photos(transaction, record)
        if record != as_loaded:
            save_ride(transaction, record)
        if (review_time := self._policy.next_review_time(record, now)) is not None:
            transaction.set_timer(REVIEWS, timer, review_time)

    def _announce(
        self, transaction: Transaction, record: RideRecord, verdict: RideResult, now: float
    ) -> None:
        verdict.revision = record.result.revision + 1
        verdict.event_id = str(uuid.uuid4())
        verdict.decide_time.FromMicroseconds(int(now * 1e6))
        record.result.CopyFrom(verdict)
        for view in record.views.values():
            view.decided_blob_key = view.after.blob_key
        kept_seconds = min(RESULTS_KEPT_SECONDS, math.ceil(self._policy.keep_rides_seconds))
        transaction.publish(RESULTS, verdict, kept_seconds)
        for channel in self._channels:
            transaction.send(channel, verdict)
        transaction.after_commit(
            lambda: log.info(
                "decided",
                ride=verdict.ride_id,
                verdict=verdict_name(verdict.verdict),
                revision=verdict.revision,
            )
        )


def _has_come(moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now


def _delete_photos(transaction: Transaction, record: RideRecord) -> None:
    for key in record.blob_keys:
        transaction.send(DELETIONS, BlobDeletion(blob_key=key))
    record.ClearField("blob_keys")
    record.photos_deleted = True
