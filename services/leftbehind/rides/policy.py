"""How long a ride waits for things, and how long it is kept."""

from dataclasses import dataclass

from leftbehind.rides.record import cameras
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_OCCUPIED


@dataclass(frozen=True)
class Policy:
    deadline_seconds: float
    ride_timeout_seconds: float
    analysis_timeout_seconds: float
    keep_photos_seconds: float
    keep_rides_seconds: float

    def photos_due_time(self, record: RideRecord) -> float:
        """When what has not come counts as missing."""
        if not record.HasField("first_after_time"):
            return record.create_time + self.ride_timeout_seconds
        if record.opening.HasField("deadline_seconds"):
            return record.first_after_time + record.opening.deadline_seconds
        return record.first_after_time + self.deadline_seconds

    def analysis_due_time(self, view: View) -> float:
        return view.pair_time + self.analysis_timeout_seconds

    def photos_end_time(self, record: RideRecord) -> float | None:
        """When the photos go ahead of the record: only if none is evidence or awaits its pair."""
        result = record.result
        analysed = [camera for camera, view in record.views.items() if view.HasField("result")]
        if (
            record.photos_deleted
            or result.verdict not in (VERDICT_CLEAR, VERDICT_OCCUPIED)
            or result.items
            or sorted(analysed) != cameras(record)
        ):
            return None
        return _decide_time(record) + self.keep_photos_seconds

    def record_end_time(self, record: RideRecord) -> float | None:
        """When the ride is forgotten. Never while it is pending."""
        if not record.HasField("result"):
            return None
        last_pair_time = max((view.pair_time for view in record.views.values()), default=0)
        return max(_decide_time(record), last_pair_time) + self.keep_rides_seconds

    def next_review_time(self, record: RideRecord, now: float) -> float | None:
        """The first time after `now` at which the ride could change without any message."""
        times = [self.photos_end_time(record), self.record_end_time(record)]
        if not record.HasField("result"):
            times.append(self.photos_due_time(record))
        times += [
            self.analysis_due_time(view)
            for view in record.views.values()
            if view.pair_time and not view.HasField("result")
        ]
        return min((time for time in times if time is not None and time > now), default=None)


def _decide_time(record: RideRecord) -> float:
    return record.result.decide_time.ToMicroseconds() / 1e6
