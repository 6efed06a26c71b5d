"""Whose fault a failure is: the caller's, the message's, or nobody's."""

import random

import grpc
import redis.exceptions


class SetupError(Exception):
    """The process cannot start as it is configured."""


class RefusedError(Exception):
    """A request that was not carried out. The message is for the caller."""

    grpc_code = grpc.StatusCode.INVALID_ARGUMENT
    http_status = 400


class UnknownKeyError(RefusedError):
    grpc_code = grpc.StatusCode.UNAUTHENTICATED
    http_status = 401


class ForbiddenError(RefusedError):
    grpc_code = grpc.StatusCode.PERMISSION_DENIED
    http_status = 403


class TooLargeError(RefusedError):
    http_status = 413


class NotFoundError(RefusedError):
    grpc_code = grpc.StatusCode.NOT_FOUND
    http_status = 404


class ConflictError(RefusedError):
    grpc_code = grpc.StatusCode.FAILED_PRECONDITION
    http_status = 409


class ErasedError(ConflictError):
    http_status = 410


class OverloadError(RefusedError):
    """The one refusal after which the same request may succeed."""

    grpc_code = grpc.StatusCode.RESOURCE_EXHAUSTED
    http_status = 429

    def __init__(self, cause: str) -> None:
        # Spread out, so that those who were refused together do not return together.
        self.retry_seconds = random.randint(1, 5)
        super().__init__(f"{cause}; send the same call again in {self.retry_seconds} s")


class DeliveryError(Exception):
    """A receiver did not take a message. The text is fit for staff to read."""

    def __init__(self, cause: str, wait_seconds: float = 0) -> None:
        super().__init__(cause)
        # What the receiver asked for.
        self.wait_seconds = wait_seconds


class NotTriedError(DeliveryError):
    """The message has to wait, as after a failure, but there is no failure to report."""


class OutageError(Exception):
    """Something that the work depends on is away. The work itself may be fine."""


class NotMineError(OutageError):
    """During an upgrade: work that only a process of the other release or set-up can do."""


# What is waited out instead of counted against a message. Every Redis error is here: a full disk,
# a failover or a slow script says nothing about the message in hand.
OUTAGES = (OutageError, redis.exceptions.RedisError)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
