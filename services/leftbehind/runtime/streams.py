"""The Redis streams, and the type of message on each."""

import hashlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Generic, cast

from redis.asyncio import Redis

from leftbehind.runtime.packing import M
from leftbehind.v1.queue_pb2 import BlobDeletion, FileRewrite, Job, Notice, Pull, RideReview
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.v1.ride_pb2 import RideResult

KEY_PREFIX = "leftbehind:"
STREAM_PREFIX = f"{KEY_PREFIX}stream:"
RIDE_PREFIX = f"{KEY_PREFIX}ride:"
GROUP = "workers"
ENTRY_ID = r"[0-9]{1,18}-[0-9]{1,18}"

Entries = list[tuple[bytes, dict[bytes, bytes]]]


def entries_of(reply: object) -> Entries:
    """The entries in the reply to an XREAD or XREADGROUP of one stream."""
    return cast(list[tuple[bytes, Entries]], reply)[0][1] if reply else []


async def suffixes(redis: Redis, prefix: str) -> AsyncIterator[str]:
    """The rest of each key that has the prefix throughout, at least once."""
    async for key in redis.scan_iter(f"{prefix}*", count=1000):
        yield key.decode().removeprefix(prefix)


def entry_time(entry_id: bytes) -> float:
    """When an entry was added, by Redis's clock."""
    return int(entry_id.partition(b"-")[0]) / 1000


def ride_tag(ride_id: str) -> str:
    """Marks a ride's messages, and is its trace's id. It alone outlives the ride's erasure."""
    return hashlib.sha256(ride_id.encode()).hexdigest()[:32] if ride_id else ""


@dataclass(frozen=True)
class Stream(Generic[M]):
    name: str
    message_type: type[M]
    # The ride that a message belongs to, if any.
    ride_id: Callable[[M], str] = lambda _: ""

    @property
    def key(self) -> str:
        return STREAM_PREFIX + self.name


def _jobs(name: str) -> Stream[Job]:
    return Stream(name, Job, lambda job: job.ride.ride_id or job.search.ride_id)


# Queues: one consumer takes each entry, which is deleted when it is acknowledged.
PREPROCESS = _jobs("preprocess")
WATERSHED = _jobs("watershed")
INFERENCE = _jobs("inference")
REFINE = _jobs("refine")
NOTIFIER = _jobs("notifier")
REVIEWS = Stream("reviews", RideReview, lambda review: review.ride_id)
WEBHOOK = Stream("webhook", RideResult, lambda result: result.ride_id)
MQTT = Stream("mqtt", RideResult, lambda result: result.ride_id)
NOTICES = Stream("notices", Notice, lambda notice: notice.ride_id)
PULLS = Stream("pulls", Pull, lambda pull: pull.ride_id)
DELETIONS = Stream("deletions", BlobDeletion)
REWRITES = Stream("rewrites", FileRewrite)

# The way of a pair of photos.
STAGES = (PREPROCESS, WATERSHED, INFERENCE, REFINE, NOTIFIER)
_ALERTS: tuple[Stream[Any], ...] = (WEBHOOK, MQTT, NOTICES)
_QUEUES: tuple[Stream[Any], ...] = (*STAGES, REVIEWS, *_ALERTS, PULLS, DELETIONS, REWRITES)
QUEUES = {stream.name: stream for stream in _QUEUES}

# Feeds: anyone may read them, and their entries age out.
RESULTS = Stream("results", RideResult, lambda result: result.ride_id)


def results_kept_seconds(keep_rides_seconds: float) -> float:
    """How far back a watcher can resume."""
    return min(86400, keep_rides_seconds)


def dry_run_feed(dry_run_id: str) -> Stream[PairResult]:
    return Stream(f"dry-run:{dry_run_id}", PairResult)


DEAD_LETTERS_KEY = f"{KEY_PREFIX}dead-letters"

# Two sets for each ride say where its messages are, so that erasing it searches nothing. A member
# is a key, a space, and an entry's id or a timer. What is queued leaves its set when it is
# acknowledged; what is logged, on a feed or as a dead letter, ages out, and so does its set.
QUEUED_PREFIX = f"{KEY_PREFIX}queued:"
LOGGED_PREFIX = f"{KEY_PREFIX}logged:"
LUA_MEMBER_PARTS = """
local function member_parts(member)
  local holder, id_at = string.match(member, '^(%S+) ()')
  return holder, string.sub(member, id_at)
end
"""
