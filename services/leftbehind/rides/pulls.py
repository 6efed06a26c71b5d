"""When capture takes a ride's photos itself, and takes them again. No I/O and no clock."""

from leftbehind.names import MAX_TAKE
from leftbehind.rides.record import highest_take, is_frozen, is_pair
from leftbehind.v1.queue_pb2 import Pull
from leftbehind.v1.record_pb2 import ORIGIN_SEEN_OCCUPIED, RideRecord, View
from leftbehind.v1.result_pb2 import VERDICT_OCCUPIED
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

# How long a call about a ride says something of the cabin. A before photo that is any later may
# already show what the passenger will leave.
FRESH_SECONDS = 15
_LONGEST_RETAKE_PAUSE_SECONDS = 10


def is_timely(
    pull: Pull, record: RideRecord, vehicle: VehicleRecord, retake_seconds: float, now: float
) -> bool:
    """The next passenger's things are not this ride's."""
    if record.is_cancelled or record.photos_deleted:
        return False
    if pull.phase == PHASE_BEFORE:
        return not record.end_time and now < record.start_time + FRESH_SECONDS
    if not record.start_time and is_overtaken(record, vehicle):
        return False
    if vehicle.start_time > (began := record.start_time or record.create_time):
        # One ride's end and the next one's start can be reported in either order.
        is_next = vehicle.previous_start_time <= began
        return is_next and pull.take == 1 and now < vehicle.start_time + FRESH_SECONDS
    return now < record.end_time + max(retake_seconds, FRESH_SECONDS if pull.take == 1 else 0)


def is_overtaken(record: RideRecord, vehicle: VehicleRecord) -> bool:
    """Whether its own number shows that the calls about a ride have come late."""
    return 0 < record.opening.ride_number < vehicle.ride_number


def lacks(pull: Pull, record: RideRecord, camera: str) -> bool:
    view = record.views.get(camera) or View()
    return (view.before if pull.phase == PHASE_BEFORE else view.after).take < pull.take


def is_occupied(record: RideRecord) -> bool:
    return any(view.result.verdict == VERDICT_OCCUPIED for view in record.views.values())


def is_analysed(record: RideRecord) -> bool:
    pairs = [view for view in record.views.values() if is_pair(view) and not is_frozen(view)]
    return all(view.HasField("result") for view in pairs)


def ask_for_retake(record: RideRecord, now: float) -> tuple[Pull, float] | None:
    """The next take and when to pull it, once the last has been analysed and shows somebody."""
    take, views = highest_take(record), record.views.values()
    if (
        not 1 <= record.pulled_take <= take < MAX_TAKE
        or not is_analysed(record)
        or not (is_occupied(record) or any(v.after.origin == ORIGIN_SEEN_OCCUPIED for v in views))
    ):
        return None
    record.pulled_take = take + 1
    pull = Pull(ride_id=record.ride_id, phase=PHASE_AFTER, take=record.pulled_take)
    return pull, now + min(take, _LONGEST_RETAKE_PAUSE_SECONDS)


def outdate_after_photo(record: RideRecord, camera: str) -> None:
    """For a camera that missed a retake: what it saw while somebody was there cannot clear it."""
    view = record.views.get(camera)
    if view is not None and not view.result.items:
        for field in ("after", "result", "pair_time"):
            view.ClearField(field)
