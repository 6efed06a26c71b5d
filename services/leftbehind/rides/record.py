"""How an opening, a photo or an analysis changes a ride's record. No I/O and no clock."""

from itertools import product

from leftbehind.names import MAX_CAMERAS
from leftbehind.runtime.errors import ConflictError, ForbiddenError
from leftbehind.v1.queue_pb2 import Job, RideCamera
from leftbehind.v1.record_pb2 import (
    ORIGIN_EARLIER_RIDE,
    ORIGIN_OTHER_RIDE,
    RideRecord,
    StoredPhoto,
    View,
)
from leftbehind.v1.result_pb2 import VERDICT_PENDING
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening, Phase, RideResult

PHASE_NAMES = {PHASE_BEFORE: "before", PHASE_AFTER: "after"}


def open_ride(record: RideRecord, opening: Opening) -> None:
    if record.HasField("opening") and record.opening != opening:
        raise ConflictError(f"ride {record.ride_id} is already open, with other details")
    record.opening.CopyFrom(opening)
    _drop_strangers_photos(record)


def _drop_strangers_photos(record: RideRecord) -> None:
    """Until the opening came, nothing said which vehicle may send them."""
    for camera, view in list(record.views.items()):
        for phase, name in PHASE_NAMES.items():
            if _photo(view, phase).vehicle_id not in ("", record.opening.vehicle_id):
                for field in (name, "result", "pair_time"):
                    view.ClearField(field)  # type: ignore[arg-type]
        if not view.HasField("before") and not view.HasField("after"):
            del record.views[camera]
    if not any(view.HasField("after") for view in record.views.values()):
        record.ClearField("first_after_time")


def check_vehicle(record: RideRecord, vehicle_id: str) -> None:
    """A ride is the vehicle's that its opening names or, until then, that has sent its photos."""
    if record.HasField("opening"):
        owners = {record.opening.vehicle_id}
    else:
        owners = {photo.vehicle_id for photo in current_photos(record)}
    if vehicle_id and owners - {vehicle_id}:
        raise ForbiddenError(f"ride {record.ride_id} is not open for vehicle {vehicle_id}")


def wants_photo(record: RideRecord, camera: str, phase: Phase.ValueType, new: StoredPhoto) -> bool:
    """False for a repeat or an outdated take. Raises for a photo that the ride cannot take."""
    if record.is_cancelled:
        return False
    known = cameras(record)
    if camera not in known and (record.HasField("opening") or len(known) == MAX_CAMERAS):
        raise ConflictError(
            f"ride {record.ride_id} has no camera {camera}; its cameras are {', '.join(known)}"
        )
    held = _photo(view := record.views.get(camera) or View(), phase)
    if new.take == held.take and new.sha256 != held.sha256:
        raise ConflictError(
            f"camera {camera} already has a different {PHASE_NAMES[phase]} photo; "
            f"to replace it, send this one as take {held.take + 1}"
        )
    if new.take <= held.take:
        return False
    if phase == PHASE_BEFORE and has_stand_in(view) and view.after.blob_key not in record.blob_keys:
        # It could not be analysed, and must not pass for what the stand-in's analysis rests on.
        return False
    if record.photos_deleted:
        raise ConflictError(f"ride {record.ride_id} is closed: its photos have been deleted")
    return True


def add_photo(
    record: RideRecord, camera: str, phase: Phase.ValueType, new: StoredPhoto, now: float
) -> Job | None:
    """Adds a photo that the ride wants. Returns the analysis that it calls for, if any."""
    view = record.views[camera]
    if new.take and not _photo(view, phase).take:
        note_arrival(record, now)
    _photo(view, phase).CopyFrom(new)
    record.blob_keys.append(new.blob_key)
    if view.HasField("result") and view.after.blob_key not in record.blob_keys:
        # The after photo showed a person, and is gone. Only another one can say more.
        return None
    if phase == PHASE_AFTER and not record.HasField("first_after_time"):
        record.first_after_time = now
    return _analysis_for(record, camera, now)


def analyse_again(record: RideRecord, camera: str, now: float) -> Job | None:
    """For a pair that was analysed before its vehicle, and so its zones, were known."""
    view = record.views.get(camera)
    if view is None or not {view.before.blob_key, view.after.blob_key} <= {*record.blob_keys}:
        return None
    view.round += 1
    return _analysis_for(record, camera, now)


def _analysis_for(record: RideRecord, camera: str, now: float) -> Job | None:
    view = record.views[camera]
    view.ClearField("result")
    if not is_pair(view) or is_frozen(view):
        return None
    view.pair_time = now
    return Job(
        ride=RideCamera(ride_id=record.ride_id, camera=camera, round=view.round),
        before_blob_key=view.before.blob_key,
        after_blob_key=view.after.blob_key,
    )


def note_arrival(record: RideRecord, now: float) -> None:
    """A car that is back in coverage sends all that it owes, which should make one revision."""
    if record.HasField("result") and not record.late_time:
        record.late_time = now


def catch_up(record: RideRecord, stub: RideRecord, now: float) -> list[Job]:
    """Adds to a restored record what came for the same ride while it was away.

    Returns the analyses that are called for. Raises if the two cannot be the same ride.
    """
    if stub.HasField("opening"):
        open_ride(record, stub.opening)
    record.end_time = record.end_time or stub.end_time
    record.is_cancelled |= stub.is_cancelled
    jobs = []
    for (camera, view), phase in product(stub.views.items(), PHASE_NAMES):
        photo = _photo(view, phase)
        is_ours = not record.HasField("opening") or photo.vehicle_id in (
            "",
            record.opening.vehicle_id,
        )
        if (
            photo.take
            and photo.blob_key in stub.blob_keys
            and is_ours
            and wants_photo(record, camera, phase, photo)
        ):
            jobs.append(add_photo(record, camera, phase, photo, now))
    # The rest are deleted as replaced takes are.
    record.blob_keys.extend(set(stub.blob_keys) - set(record.blob_keys))
    # The next revision must follow the highest that a receiver has had.
    if stub.HasField("result") and stub.result.revision >= record.result.revision:
        record.result.CopyFrom(stub.result)
    if stub.case.items and not record.case.items:
        record.case.CopyFrom(stub.case)
    return [job for job in jobs if job is not None]


def add_analysis(record: RideRecord, job: Job) -> None:
    """Ignores the analysis of photos that a retake has replaced."""
    view = record.views.get(job.ride.camera)
    analysed = (job.before_blob_key, job.after_blob_key, job.ride.round)
    if view is not None and (view.before.blob_key, view.after.blob_key, view.round) == analysed:
        view.result.CopyFrom(job.analysis.result)
        view.sketch = job.analysis.sketch
        view.absent_dismissals[:] = job.analysis.absent_dismissals


def cameras(record: RideRecord) -> list[str]:
    """Those that the opening names, and any other that sent a photo before the opening came."""
    return sorted({*record.opening.cameras, *record.views})


def current_photos(record: RideRecord) -> list[StoredPhoto]:
    photos = (photo for view in record.views.values() for photo in (view.before, view.after))
    return [photo for photo in photos if photo.blob_key]


def highest_take(record: RideRecord) -> int:
    return max((view.after.take for view in record.views.values()), default=0)


def is_pair(view: View) -> bool:
    return view.HasField("before") and view.HasField("after")


def has_stand_in(view: View) -> bool:
    return view.before.origin in (ORIGIN_EARLIER_RIDE, ORIGIN_OTHER_RIDE)


def is_frozen(view: View) -> bool:
    return is_pair(view) and view.before.sha256 == view.after.sha256


def current_result(record: RideRecord) -> RideResult:
    if record.HasField("result"):
        return record.result
    return RideResult(
        ride_id=record.ride_id, vehicle_id=record.opening.vehicle_id, verdict=VERDICT_PENDING
    )


def _photo(view: View, phase: Phase.ValueType) -> StoredPhoto:
    return view.before if phase == PHASE_BEFORE else view.after
