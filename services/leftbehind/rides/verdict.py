"""Decides a ride's verdict, from its record and the time alone."""

import uuid

from leftbehind.results import RANKING, inconclusive
from leftbehind.rides.policy import Policy
from leftbehind.rides.record import cameras, is_frozen, is_pair
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import (
    REASON_ANALYSIS_FAILED,
    REASON_CAMERA_FROZEN,
    REASON_PHOTO_MISSING,
    PairResult,
)
from leftbehind.v1.ride_pb2 import RideResult


def decide(record: RideRecord, policy: Policy, now: float) -> RideResult | None:
    """The verdict as things stand, or None while something is still worth waiting for."""
    # A ride that has had a verdict waits for no more photos: what comes late counts at once.
    overdue = record.HasField("result") or now >= policy.photos_due_time(record)
    ride = RideResult(ride_id=record.ride_id, vehicle_id=record.opening.vehicle_id)
    if record.opening.HasField("contact"):
        ride.contact.CopyFrom(record.opening.contact)

    findings: list[tuple[PairResult, str]] = []
    for camera in cameras(record):
        view = record.views.get(camera) or View()
        seen = _finding(view, overdue, analysis_overdue=now >= policy.analysis_due_time(view))
        if seen is None:
            return None
        findings.append((seen, f"camera {camera}: "))
        for item in ride.cameras.add(camera=camera, result=seen).result.items:
            item.camera = camera
            ride.items.append(item)
    if not record.HasField("opening"):
        if not overdue:
            return None
        detail = "the ride was never opened, so it may have other cameras"
        findings.append((inconclusive(REASON_PHOTO_MISSING, detail), ""))

    strongest, source = min(findings, key=lambda finding: RANKING.index(finding[0].verdict))
    ride.verdict, ride.reason = strongest.verdict, strongest.reason
    ride.detail = strongest.detail and source + strongest.detail
    return ride


def says_the_same(one: RideResult, other: RideResult) -> bool:
    """A retake that finds the same things a pixel further on is no news, and gets no alert."""
    return _gist(one) == _gist(other)


def event_id(record: RideRecord, verdict: RideResult) -> str:
    """Not random: a failover or a restore can have a ride decided again, and that is no news."""
    name = repr((record.ride_id, record.create_time, verdict.revision, _gist(verdict)))
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _gist(ride: RideResult) -> object:
    items = sorted((item.camera, item.label) for item in ride.items)
    return ride.verdict, ride.reason, items, ride.vehicle_id


def _finding(view: View, overdue: bool, analysis_overdue: bool) -> PairResult | None:
    if not is_pair(view):
        missing = [name for name in ("before", "after") if not view.HasField(name)]
        detail = f"no {' or '.join(missing)} photo came in time"
        return inconclusive(REASON_PHOTO_MISSING, detail) if overdue else None
    if is_frozen(view):
        return inconclusive(REASON_CAMERA_FROZEN, "before and after are the very same file")
    if not view.HasField("result"):
        detail = "the analysis did not finish in time"
        return inconclusive(REASON_ANALYSIS_FAILED, detail) if analysis_overdue else None
    if view.result.verdict not in RANKING:
        return inconclusive(REASON_ANALYSIS_FAILED, "the analysis gave no verdict")
    return view.result
