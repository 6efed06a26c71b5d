"""Decides a ride's verdict, from its record and the time alone."""

import uuid
from collections import Counter
from collections.abc import Sequence

from leftbehind.results import RANKING, inconclusive
from leftbehind.rides.policy import Policy
from leftbehind.rides.record import cameras, has_stand_in, is_frozen, is_pair
from leftbehind.v1.record_pb2 import ORIGIN_OTHER_RIDE, ORIGIN_SEEN_OCCUPIED, RideRecord, View
from leftbehind.v1.result_pb2 import (
    REASON_ANALYSIS_FAILED,
    REASON_CAMERA_FROZEN,
    REASON_PHOTO_MISSING,
    REASON_UNCERTAIN_CHANGE,
    VERDICT_CANCELLED,
    VERDICT_CLEAR,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    PairResult,
)
from leftbehind.v1.ride_pb2 import CameraResult, RideResult


def decide(record: RideRecord, policy: Policy, now: float) -> RideResult | None:
    """The verdict as things stand, or None while something is still worth waiting for."""
    ride = RideResult(ride_id=record.ride_id, vehicle_id=record.opening.vehicle_id)
    if record.is_cancelled:
        ride.verdict = VERDICT_CANCELLED
        return ride
    overdue = now >= policy.photos_due_time(record)
    for camera in cameras(record):
        view = record.views.get(camera) or View()
        seen = _finding(view, overdue, analysis_overdue=now >= policy.analysis_due_time(view))
        if seen is None:
            return None
        ride.cameras.add(camera=camera, result=seen, stand_in=has_stand_in(view))
    _unmask_doubles(ride.cameras)
    for each in ride.cameras:
        for item in (*each.result.items, *each.result.known, *each.result.dismissed):
            item.camera = each.camera
        ride.items.extend(each.result.items)
    findings = [(each.result, f"camera {each.camera}: ") for each in ride.cameras]
    if not record.HasField("opening"):
        if not overdue:
            return None
        detail = "the ride was never opened, so it may have other cameras"
        findings.append((inconclusive(REASON_PHOTO_MISSING, detail), ""))

    strongest, source = min(findings, key=lambda finding: RANKING.index(finding[0].verdict))
    if strongest.verdict == VERDICT_CLEAR and now < policy.retakes_due_time(record):
        return None
    ride.verdict, ride.reason = strongest.verdict, strongest.reason
    ride.detail = strongest.detail and source + strongest.detail
    witnesses = [each for each in ride.cameras if each.result.items] or ride.cameras
    ride.owner_uncertain = any(each.stand_in for each in witnesses)
    # Without the contact, no back end can tell a passenger about somebody else's phone.
    if record.opening.HasField("contact") and not ride.owner_uncertain:
        ride.contact.CopyFrom(record.opening.contact)
    return ride


def _unmask_doubles(views: Sequence[CameraResult]) -> None:
    """Where two cameras each see the same one of the driver's things, there may be two of them."""
    sightings = Counter(thing.known_as for view in views for thing in view.result.known)
    for result in (view.result for view in views):
        for thing in [thing for thing in result.known if sightings[thing.known_as] > 1]:
            result.items.add().CopyFrom(thing)
            result.items[-1].ClearField("known_as")
            result.known.remove(thing)
            if result.verdict != VERDICT_OCCUPIED:
                result.verdict = VERDICT_ITEMS
                result.ClearField("reason")
                result.ClearField("detail")


def says_the_same(one: RideResult, other: RideResult) -> bool:
    """A retake that finds the same things a pixel further on is no news, and gets no alert."""
    return one.verdict == other.verdict == VERDICT_CANCELLED or _gist(one) == _gist(other)


def event_id(record: RideRecord, verdict: RideResult) -> str:
    """Not random: a failover or a restore can have a ride decided again, and that is no news."""
    name = repr((record.ride_id, record.create_time, verdict.revision, _gist(verdict)))
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _gist(ride: RideResult) -> object:
    items = sorted((item.camera, item.label) for item in ride.items)
    gist = ride.verdict, ride.reason, items, ride.vehicle_id
    return (*gist, "owner uncertain") if ride.owner_uncertain and items else gist


def _finding(view: View, overdue: bool, analysis_overdue: bool) -> PairResult | None:
    if not is_pair(view):
        missing = [name for name in ("before", "after") if not view.HasField(name)]
        if view.before_is_lost and missing == ["before"]:
            return inconclusive(REASON_PHOTO_MISSING, "the cabin was not seen empty beforehand")
        detail = f"no {' or '.join(missing)} photo came in time"
        return inconclusive(REASON_PHOTO_MISSING, detail) if overdue else None
    if is_frozen(view):
        return inconclusive(REASON_CAMERA_FROZEN, "before and after are the very same file")
    if not view.HasField("result"):
        detail = "the analysis did not finish in time"
        return inconclusive(REASON_ANALYSIS_FAILED, detail) if analysis_overdue else None
    if view.result.verdict not in RANKING:
        return inconclusive(REASON_ANALYSIS_FAILED, "the analysis gave no verdict")
    if view.result.verdict == VERDICT_CLEAR and view.after.origin == ORIGIN_SEEN_OCCUPIED:
        return inconclusive(REASON_UNCERTAIN_CHANGE, "the trigger saw somebody in the after photo")
    if view.result.verdict == VERDICT_CLEAR and view.before.origin == ORIGIN_OTHER_RIDE:
        # A view from a later ride would hold whatever this one left.
        detail = "no before photo came, and no ride_number shows its stand-in to be older"
        return inconclusive(REASON_PHOTO_MISSING, detail)
    return view.result
