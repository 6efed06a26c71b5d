"""Where results leave: one ride, a page of them, an item's picture, or an alert once more."""

import asyncio
from contextlib import suppress

from leftbehind.results import item_picture
from leftbehind.rides.record import current_result
from leftbehind.rides.store import get_ride
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ConflictError, NotFoundError, RefusedError
from leftbehind.runtime.feeds import START, check_cursor, read_feed
from leftbehind.runtime.streams import RESULTS, REVIEWS
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import RideReview
from leftbehind.v1.ride_pb2 import RideResult

DEFAULT_PAGE, MAX_PAGE = 100, 1000


class Outlet:
    def __init__(self, context: Context, decoding: asyncio.Semaphore) -> None:
        self._context = context
        self._decoding = decoding

    async def get_result(self, ride_id: str) -> RideResult:
        return current_result(await get_ride(self._context.redis, ride_id))

    async def list_results(self, cursor: str, limit: int) -> tuple[list[RideResult], str]:
        """The revisions after the cursor, and the cursor to go on from."""
        if not 1 <= limit <= MAX_PAGE:
            raise RefusedError(f"the limit must be from 1 to {MAX_PAGE}")
        cursor = await check_cursor(self._context.redis, RESULTS, cursor or START)
        page = await read_feed(self._context.redis, RESULTS, cursor, limit, wait=False)
        return [result for _, result in page], page[-1][0] if page else cursor

    async def redeliver(self, ride_id: str) -> None:
        if not (await self.get_result(ride_id)).revision:
            raise ConflictError(f"ride {ride_id} has no verdict yet")
        transaction = Transaction(self._context.redis)
        transaction.send(REVIEWS, RideReview(ride_id=ride_id, redeliver=True))
        await transaction.commit(self._context.settings.confirming_replicas)

    async def get_item_picture(self, ride_id: str, index: int, revision: int | None) -> bytes:
        record = await get_ride(self._context.redis, ride_id)
        if revision not in (None, record.result.revision):
            raise NotFoundError(f"ride {ride_id} is at revision {record.result.revision}")
        if not 0 <= index < len(record.result.items):
            raise NotFoundError(f"ride {ride_id} has no item {index}")
        item = record.result.items[index]
        key = record.views[item.camera].decided_blob_key
        if key in record.blob_keys:
            with suppress(MissingBlobError):
                async with self._decoding:
                    after = await self._context.blobs.get(key)
                    return await asyncio.to_thread(item_picture, after, item)
        raise NotFoundError(f"that photo of ride {ride_id} has been deleted")
