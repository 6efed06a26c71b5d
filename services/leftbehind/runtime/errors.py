"""Whose fault a failure is: the caller's, the message's, or nobody's."""

import grpc
import redis.exceptions


class SetupError(Exception):
    """The process cannot start as it is configured."""


class RefusedError(Exception):
    """A request that would fail again if repeated. The message is for the caller."""

    grpc_code = grpc.StatusCode.INVALID_ARGUMENT
    http_status = 400


class TooLargeError(RefusedError):
    http_status = 413


class NotFoundError(RefusedError):
    grpc_code = grpc.StatusCode.NOT_FOUND
    http_status = 404


class ConflictError(RefusedError):
    grpc_code = grpc.StatusCode.FAILED_PRECONDITION
    http_status = 409


class OutageError(Exception):
    """Something that the work depends on is away. The work itself may be fine."""


# What is waited out instead of counted against a message. Every Redis error is here: a full disk,
# a failover or a slow script says nothing about the message in hand.
OUTAGES = (OutageError, redis.exceptions.RedisError)

# What a caller is told of an outage, and of a fault in the service.
FAILED = "the call failed; the server's log says why"
UNAVAILABLE = "the service cannot do this just now; send the same call again shortly"


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
