"""How long a ride waits for things, and how long it is kept."""

from dataclasses import dataclass

from leftbehind.rides.case import case_photos, last_change_time
from leftbehind.rides.examples import is_kept_sample
from leftbehind.rides.record import cameras, current_photos, has_stand_in, is_frozen, is_pair
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, VERDICT_OCCUPIED

# The most that a deadline is put off because uploads were being refused.
MOST_GRACE_SECONDS = 900
OTHER_RETAKES_SECONDS = 3


@dataclass(frozen=True)
class Policy:
    deadline_seconds: float
    ride_timeout_seconds: float
    analysis_timeout_seconds: float
    keep_photos_seconds: float
    keep_rides_seconds: float
    keep_people_seconds: float = 0
    retake_seconds: float = 0
    keep_clear_share: float = 0
    # Since when uploads have been taken without a break.
    door_open_time: float = 0

    def photos_due_time(self, record: RideRecord) -> float:
        """When what has not come counts as missing."""
        if record.HasField("result") and not record.late_time:
            return 0
        ended = min(filter(None, (record.first_after_time, record.end_time)), default=0)
        if not (since := record.late_time or ended):
            return record.create_time + self.ride_timeout_seconds
        # A photo that could not get in is not the camera's fault.
        grace = min(max(0, self.door_open_time - since), MOST_GRACE_SECONDS)
        if record.opening.HasField("deadline_seconds"):
            return since + grace + record.opening.deadline_seconds
        return since + grace + self.deadline_seconds

    def analysis_due_time(self, view: View) -> float:
        return view.pair_time + self.analysis_timeout_seconds

    def retakes_due_time(self, record: RideRecord) -> float:
        """A retake of one camera waits this long for the others', before it can give `clear`."""
        if len({view.after.take for view in record.views.values()}) < 2:
            return 0
        is_occupied = record.result.verdict == VERDICT_OCCUPIED
        last_time = max(view.pair_time for view in record.views.values())
        return last_time + OTHER_RETAKES_SECONDS if is_occupied else 0

    def people_end_times(self, record: RideRecord) -> dict[str, float]:
        """When each photo that may show a person goes.

        One that a late before photo could pair, or a late opening's zones clear, waits for those.
        """
        if not record.HasField("result"):
            return {}
        awaited = {
            view.after.blob_key
            for view in record.views.values()
            if not record.HasField("opening") or not view.before.take
        }
        longer_seconds = max(self.keep_people_seconds, self.ride_timeout_seconds)
        return {
            key: _decide_time(record)
            + (longer_seconds if key in awaited else self.keep_people_seconds)
            for key in photos_of_people(record)
        }

    def photos_end_time(self, record: RideRecord) -> float | None:
        """When the photos go ahead of the record: only if none is evidence or awaits its pair."""
        result = record.result
        if case_photos(record.case):
            return None
        if record.is_cancelled and not record.photos_deleted:
            return _decide_time(record) + self.keep_photos_seconds
        analysed = [camera for camera, view in record.views.items() if view.HasField("result")]
        if (
            record.photos_deleted
            or result.verdict not in (VERDICT_CLEAR, VERDICT_OCCUPIED)
            or result.items
            or sorted(analysed) != cameras(record)
        ):
            return None
        if is_kept_sample(record):
            return _decide_time(record) + self.keep_rides_seconds
        # A retake, or the true before photo, can be hours on its way.
        if result.verdict == VERDICT_OCCUPIED or any(map(has_stand_in, record.views.values())):
            return _decide_time(record) + max(self.keep_photos_seconds, self.ride_timeout_seconds)
        return _decide_time(record) + self.keep_photos_seconds

    def record_end_time(self, record: RideRecord) -> float | None:
        """When the ride is forgotten. Never while it is pending."""
        if not record.HasField("result"):
            return None
        last_pair_time = max((view.pair_time for view in record.views.values()), default=0)
        last_time = max(_decide_time(record), last_pair_time, last_change_time(record.case))
        return last_time + self.keep_rides_seconds

    def next_review_time(self, record: RideRecord, now: float) -> float | None:
        """The first time after `now` at which the ride could change without any message."""
        times = [
            *self.people_end_times(record).values(),
            self.photos_end_time(record),
            self.record_end_time(record),
            self.photos_due_time(record),
            self.retakes_due_time(record),
        ]
        times += [
            self.analysis_due_time(view)
            for view in record.views.values()
            if view.pair_time and not view.HasField("result")
        ]
        return min((time for time in times if time is not None and time > now), default=None)


def photos_of_people(record: RideRecord) -> list[str]:
    """The keys of the photos in which a person was seen, or may be.

    Those are an occupied ride's after photos, unless that camera saw items and nobody, and any
    take that was replaced, since that is what is done when somebody is in the way, unless a case
    rests on it.
    """
    is_occupied = record.result.verdict == VERDICT_OCCUPIED
    harmless = {photo.blob_key for photo in current_photos(record)} | case_photos(record.case)
    for view in record.views.values():
        is_awaited = is_pair(view) and not is_frozen(view) and not view.HasField("result")
        may_show_items = is_awaited or view.result.verdict == VERDICT_ITEMS
        if view.result.verdict == VERDICT_OCCUPIED or (is_occupied and not may_show_items):
            harmless.discard(view.after.blob_key)
    for decided in record.result.cameras:
        if decided.result.verdict == VERDICT_ITEMS and decided.camera in record.views:
            harmless.add(record.views[decided.camera].decided_blob_key)
    return [key for key in record.blob_keys if key not in harmless]


def _decide_time(record: RideRecord) -> float:
    return record.result.decide_time.ToMicroseconds() / 1e6
