"""The Redis streams, and the type of message on each."""

from dataclasses import dataclass
from typing import Generic, cast

from leftbehind.runtime.packing import M
from leftbehind.v1.queue_pb2 import BlobDeletion, Job, RideReview
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.v1.ride_pb2 import RideResult

KEY_PREFIX = "leftbehind:"
GROUP = "workers"

Entries = list[tuple[bytes, dict[bytes, bytes]]]


def entries_of(reply: object) -> Entries:
    """The entries in the reply to an XREAD or XREADGROUP of one stream."""
    return cast(list[tuple[bytes, Entries]], reply)[0][1] if reply else []


@dataclass(frozen=True)
class Stream(Generic[M]):
    name: str
    message_type: type[M]

    @property
    def key(self) -> str:
        return f"{KEY_PREFIX}stream:{self.name}"


# Queues: one consumer takes each entry, which is deleted when it is acknowledged.
PREPROCESS = Stream("preprocess", Job)
WATERSHED = Stream("watershed", Job)
INFERENCE = Stream("inference", Job)
REFINE = Stream("refine", Job)
NOTIFIER = Stream("notifier", Job)
REVIEWS = Stream("reviews", RideReview)
WEBHOOK = Stream("webhook", RideResult)
DELETIONS = Stream("deletions", BlobDeletion)

# Feeds: anyone may read them, and their entries age out.
RESULTS = Stream("results", RideResult)


def dry_run_feed(dry_run_id: str) -> Stream[PairResult]:
    return Stream(f"dry-run:{dry_run_id}", PairResult)


DEAD_LETTERS_KEY = f"{KEY_PREFIX}dead-letters"
