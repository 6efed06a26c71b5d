"""Reading a feed: a stream that any number of readers follow, each with its own cursor."""

import re
from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.packing import M, unpack
from leftbehind.runtime.streams import ENTRY_ID, Entries, Stream, entries_of

START = "0"


async def check_cursor(redis: Redis, feed: Stream[M], cursor: str) -> str:
    """The cursor to read from; an empty one means now. Refuses one that would skip entries."""
    if not cursor:
        newest = cast(Entries, await redis.xrevrange(feed.key, count=1))
        return newest[0][0].decode() if newest else START
    if cursor == START:
        return cursor
    if not re.fullmatch(ENTRY_ID, cursor):
        raise RefusedError("the cursor is not one that this server gave out")
    # The cursor's own entry may have been erased, so any that is as old will do.
    if not await redis.xrange(feed.key, "-", cursor, count=1):
        raise NotFoundError(f"the cursor is too old; {START!r} starts from the oldest result kept")
    return cursor


async def read_feed(
    redis: Redis, feed: Stream[M], cursor: str, most: int = 100, wait: bool = True
) -> list[tuple[str, M]]:
    """The messages after the cursor, each with its own. May wait up to a second for the first."""
    reply = await redis.xread({feed.key: cursor}, count=most, block=1000 if wait else None)
    return [
        (entry_id.decode(), unpack(feed.message_type, fields[b"body"]))
        for entry_id, fields in entries_of(reply)
    ]
