"""What each process counts for Prometheus. docs/monitoring.md explains each series."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.multiprocess import MultiProcessCollector

# Processes that are given one folder in this variable report each other's counts.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)

_WAIT = Histogram(
    "leftbehind_wait_seconds", "Time on a stream before being taken", ["stream"], buckets=_SECONDS
)
_WORK = Histogram(
    "leftbehind_work_seconds", "Time to handle one message", ["stream"], buckets=_SECONDS
)
_FAILURES = Counter("leftbehind_failures", "Attempts at a message that failed", ["stream"])
_DEAD = Counter("leftbehind_given_up", "Messages that became dead letters", ["stream"])

CALLS = Counter("leftbehind_calls", "API calls, by their gRPC status", ["outcome"])
VERDICTS = Counter("leftbehind_verdicts", "Revisions of verdicts", ["verdict", "reason"])
DELIVERIES = Counter(
    "leftbehind_deliveries", "Attempts to deliver an alert", ["receiver", "outcome"]
)
DECIDING_SECONDS = Histogram(
    "leftbehind_deciding_seconds", "Time from a ride's last photo to its verdict", buckets=_SECONDS
)
BATCH_SIZE = Histogram(
    "leftbehind_batch_size",
    "For each pair, the size of its batch",
    buckets=(1, 2, 4, 8, 16, 32, 64, 128),
)


class StreamMeter:
    def __init__(self, stream: str) -> None:
        self.waited = _WAIT.labels(stream)
        self.worked = _WORK.labels(stream)
        self.failed = _FAILURES.labels(stream)
        self.dead = _DEAD.labels(stream)


@dataclass
class _Families:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def exposition(gauges: Iterable[Metric] = ()) -> bytes:
    if SHARED_FOLDER_VARIABLE in os.environ:
        shared = MultiProcessCollector(CollectorRegistry()).collect()  # type: ignore[no-untyped-call]
        # Ray inherits the folder.
        counted = [family for family in shared if family.name.startswith("leftbehind_")]
    else:
        counted = list(prometheus_client.REGISTRY.collect())
    return prometheus_client.generate_latest(_Families([*counted, *gauges]))
