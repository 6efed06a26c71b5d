"""A case's log of deliveries. No I/O and no clock."""

from leftbehind.v1.case_pb2 import (
    PROGRESS_DELIVERED,
    PROGRESS_WAITING,
    Attempt,
    Case,
    Delivery,
    Progress,
)
from leftbehind.v1.ride_pb2 import RideResult

VERDICT_NOTICE = "verdict"


def progress_name(progress: "Progress.ValueType") -> str:
    return Progress.Name(progress).removeprefix("PROGRESS_").lower()


def find_delivery(case: Case, delivery_id: str) -> Delivery | None:
    return next((each for each in case.deliveries if each.id == delivery_id), None)


def verdict_delivery_id(ride: RideResult, receiver: str) -> str:
    return f"{receiver}:{ride.event_id}"


def log_verdict_queued(case: Case, ride: RideResult, receiver: str, now: float) -> None:
    if case.items:
        case.deliveries.add(
            id=verdict_delivery_id(ride, receiver),
            notice=VERDICT_NOTICE,
            receiver=receiver,
            progress=PROGRESS_WAITING,
            queue_time=now,
        )


def take_attempt(case: Case, attempt: Attempt) -> None:
    """Attempts can be logged out of order, and none takes back that one has succeeded."""
    if (delivery := find_delivery(case, attempt.delivery_id)) is None:
        return
    delivery.attempts += 1
    is_news = attempt.progress == PROGRESS_DELIVERED or attempt.time > delivery.attempt_time
    if is_news and delivery.progress != PROGRESS_DELIVERED:
        delivery.progress, delivery.cause = attempt.progress, attempt.cause
        delivery.attempt_time = attempt.time
        if attempt.items:
            delivery.items[:] = attempt.items
