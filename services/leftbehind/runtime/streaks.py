"""Tells failures that need attention from those that a retry will mend."""

import time

# One more than a pair has attempts, so that a single bad one is nobody's problem.
_FAILURES_TO_REPORT = 6
# Twice the longest wait between retries.
_RECENT_SECONDS = 600


class FailureStreak:
    def __init__(self, complaint: str) -> None:
        self._complaint = complaint
        self._cause, self._last_time, self._length = "", 0.0, 0

    @property
    def problem(self) -> str:
        is_recent = time.monotonic() - self._last_time < _RECENT_SECONDS
        if self._length >= _FAILURES_TO_REPORT and is_recent:
            return f"{self._complaint}: {self._cause}"
        return ""

    def add(self, cause: str) -> None:
        self._cause, self._last_time = cause, time.monotonic()
        self._length += 1

    def end(self) -> None:
        self._length = 0
