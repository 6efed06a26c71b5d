"""Puts photos into the blob store so that none can be orphaned, and deletes them."""

import time
from contextlib import suppress

from leftbehind.runtime.blobs.base import new_blob_key
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES
from leftbehind.runtime.rewrites import request_rewrite
from leftbehind.runtime.streams import DELETIONS
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import BlobDeletion

# Far longer than any upload or dry run takes.
PARKED_SECONDS = 3600
# How long a photo that was deleted from Redis may stay in its file.
_LINGER_SECONDS = 600


async def park_photo(context: Context, data: bytes, key: str | None = None) -> str:
    """Stores a photo that is deleted later unless claimed. Returns its key.

    The timer is set first, so that a crash at any point leaves no photo behind for good.
    """
    key = key or new_blob_key()
    transaction = Transaction(context.redis)
    transaction.set_timer(DELETIONS, BlobDeletion(blob_key=key), time.time() + PARKED_SECONDS)
    await transaction.commit()
    try:
        await context.blobs.put(key, data)
    except Exception:
        # It may be stored all the same, and each retry would add another.
        await discard_photo(context, key)
        raise
    return key


def claim_photo(transaction: Transaction, key: str) -> None:
    """From this commit on, deleting the photo is up to the caller."""
    transaction.cancel_timer(DELETIONS, BlobDeletion(blob_key=key))


async def discard_photo(context: Context, key: str) -> None:
    """Has a parked photo deleted now. One that has been claimed has no timer, and is safe."""
    transaction = Transaction(context.redis)
    transaction.drains = True
    transaction.set_timer(DELETIONS, BlobDeletion(blob_key=key), 0, "XX")
    with suppress(*OUTAGES):
        await transaction.commit()


def deletions(context: Context) -> Subscription[BlobDeletion]:
    async def delete(deletion: BlobDeletion, transaction: Transaction) -> None:
        await context.blobs.delete(deletion.blob_key)
        if context.settings.photo_store == "redis":
            request_rewrite(transaction, time.time() + _LINGER_SECONDS)

    return Subscription(DELETIONS, delete, concurrency=8, acts_outside=True)
