"""Deleting a ride's photos, forgetting an old ride, and erasing one on request."""

import time
from collections.abc import Collection
from typing import cast

from redis.asyncio import Redis

from leftbehind.rides.store import delete_ride, mark_erased
from leftbehind.runtime.rewrites import request_rewrite
from leftbehind.runtime.streams import (
    DELETIONS,
    KEY_PREFIX,
    LOGGED_PREFIX,
    QUEUED_PREFIX,
    REVIEWS,
    ride_tag,
)
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import BlobDeletion, RideReview
from leftbehind.v1.record_pb2 import RideRecord

# The clear rides that still have photos, by the time at which those will go.
_SPARE_KEY = f"{KEY_PREFIX}spare-photos"
# How long what was deleted may linger in Redis's file.
_ERASED_SECONDS, _FORGOTTEN_SECONDS = 60, 86400


def delete_photos(transaction: Transaction, record: RideRecord, keys: Collection[str]) -> None:
    transaction.drains = True
    for key in list(keys):
        transaction.send(DELETIONS, BlobDeletion(blob_key=key))
        record.blob_keys.remove(key)


def note_spare_photos(transaction: Transaction, ride_id: str, end_time: float | None) -> None:
    if end_time is None:
        transaction.write("ZREM", _SPARE_KEY, ride_id)
    else:
        transaction.write("ZADD", _SPARE_KEY, end_time, ride_id)


async def rides_with_spare_photos(redis: Redis, most: int) -> list[str]:
    """Those whose photos would go soonest."""
    ride_ids = cast(list[bytes], await redis.zrange(_SPARE_KEY, 0, most - 1))
    return [ride_id.decode() for ride_id in ride_ids]


def forget_ride(transaction: Transaction, record: RideRecord) -> None:
    """An alert that is still being delivered goes on."""
    delete_photos(transaction, record, record.blob_keys)
    delete_ride(transaction, record.ride_id)
    note_spare_photos(transaction, record.ride_id, None)
    transaction.cancel_timer(REVIEWS, RideReview(ride_id=record.ride_id))
    transaction.purge(LOGGED_PREFIX + ride_tag(record.ride_id))
    request_rewrite(transaction, time.time() + _FORGOTTEN_SECONDS)


def erase_record(transaction: Transaction, record: RideRecord) -> None:
    forget_ride(transaction, record)
    transaction.purge(QUEUED_PREFIX + ride_tag(record.ride_id))
    mark_erased(transaction, ride_tag(record.ride_id))
    request_rewrite(transaction, time.time() + _ERASED_SECONDS)
