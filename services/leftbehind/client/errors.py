"""How a failed call is explained, and whether it is made again."""

import random
import time
from typing import Any

import grpc

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 5
_NOT_GRPC = "that is an HTTP port, and the client needs the gRPC one"


class ServerError(Exception):
    """The server could not be reached, or refused the call."""

    def __init__(
        self, message: str, code: grpc.StatusCode, retry_seconds: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        # Set where the server says that the same call may succeed after this long.
        self.retry_seconds = retry_seconds
        # From a watch: where another must start, to miss nothing.
        self.cursor = ""

    @property
    def may_pass(self) -> bool:
        """Whether the same call could succeed later."""
        is_away = self.code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
        return self.retry_seconds is not None or (is_away and _NOT_GRPC not in str(self))


def explained(error: grpc.RpcError, address: str, timeout_seconds: float) -> ServerError:
    server, details = f"the server at {address}", error.details() or ""
    if "http1.x server" in details:
        details = _NOT_GRPC
    messages = {
        grpc.StatusCode.UNAVAILABLE: f"{server} is unreachable or not ready: {details}",
        grpc.StatusCode.UNAUTHENTICATED: f"{server} refused the API key",
        grpc.StatusCode.UNIMPLEMENTED: f"{server} is not leftbehind's capture service",
        grpc.StatusCode.DEADLINE_EXCEEDED: f"{server} gave no answer in {timeout_seconds:g} s",
    }
    hints: Any = error.trailing_metadata()
    hint = next((value for key, value in hints or () if key == "retry-after"), None)
    return ServerError(messages.get(error.code(), details), error.code(), hint and float(hint))


class Patience:
    """The tries at one call. Its time runs from the first failure."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self.restore()

    def restore(self) -> None:
        self._first_time: float | None = None
        self._pause_seconds = _FIRST_PAUSE_SECONDS

    def pause_after(self, error: ServerError) -> float:
        """How long to wait for the next try. Raises the error if there is to be none."""
        self._first_time = self._first_time or time.monotonic()
        # Jitter parts the clients that one outage has put in step.
        seconds = error.retry_seconds or self._pause_seconds * random.uniform(0.5, 1)
        self._pause_seconds = min(2 * self._pause_seconds, _LONGEST_PAUSE_SECONDS)
        if not error.may_pass or time.monotonic() + seconds > self._first_time + self._seconds:
            raise error from None
        return seconds
