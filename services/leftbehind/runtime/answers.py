"""What a caller is told when a call fails, the same over gRPC and HTTP."""

from dataclasses import dataclass

import grpc
from redis.exceptions import OutOfMemoryError

from leftbehind.runtime import metrics
from leftbehind.runtime.errors import OUTAGES, OverloadError, RefusedError, describe
from leftbehind.runtime.logs import log


@dataclass(frozen=True)
class Failure:
    grpc_code: grpc.StatusCode
    http_status: int
    message: str
    # Set where the same call may succeed later.
    retry_seconds: int | None = None


def count_call(code: grpc.StatusCode) -> None:
    metrics.CALLS.labels(code.name.lower()).inc()


def failure_of(error: Exception) -> Failure:
    """Also logs what the caller is not told, and counts the call."""
    if isinstance(error, OutOfMemoryError):
        error = OverloadError("Redis is full")
    if isinstance(error, RefusedError):
        retry_seconds = error.retry_seconds if isinstance(error, OverloadError) else None
        failure = Failure(error.grpc_code, error.http_status, str(error), retry_seconds)
    elif isinstance(error, OUTAGES):
        log.warning("a call met an outage", error=describe(error))
        message = "the service cannot do this just now; send the same call again shortly"
        failure = Failure(grpc.StatusCode.UNAVAILABLE, 503, message, retry_seconds=1)
    else:
        log.error("a call failed", exc_info=error)
        message = "the call failed; the server's log says why"
        failure = Failure(grpc.StatusCode.INTERNAL, 500, message)
    count_call(failure.grpc_code)
    return failure
