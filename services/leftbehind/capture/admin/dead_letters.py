"""Listing the messages that were given up on, and sending them round again."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import cast

from google.protobuf.message import DecodeError
from redis.asyncio import Redis

from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.leases import Entry
from leftbehind.runtime.packing import NewerFormatError, unpack
from leftbehind.runtime.streams import DEAD_LETTERS_KEY, ENTRY_ID, QUEUES, Entries, entry_time
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.admin_pb2 import DeadLetter

_PAGE = 500


async def dead_letters(redis: Redis) -> AsyncIterator[DeadLetter]:
    start = b"-"
    while page := cast(Entries, await redis.xrange(DEAD_LETTERS_KEY, start, count=_PAGE)):
        for entry_id, fields in page:
            letter = DeadLetter(
                id=entry_id.decode(),
                stream=fields[b"stream"].decode(),
                error=fields[b"error"].decode(),
            )
            letter.create_time.FromMilliseconds(round(entry_time(entry_id) * 1000))
            with suppress(KeyError, DecodeError, NewerFormatError):
                stream = QUEUES[letter.stream]
                letter.ride_id = stream.ride_id(unpack(stream.message_type, fields[b"body"]))
            yield letter
        start = b"(" + page[-1][0]


async def end_dead_letter(redis: Redis, letter_id: str, replay: bool) -> None:
    """A replayed pair's result replaces `analysis_failed`, as a new revision."""
    if not re.fullmatch(ENTRY_ID, letter_id):
        raise RefusedError(f"{letter_id[:40]!r} is not the id of a dead letter")
    found = cast(Entries, await redis.xrange(DEAD_LETTERS_KEY, letter_id, letter_id))
    if not found:
        raise NotFoundError(f"there is no dead letter {letter_id}")
    transaction = Transaction(redis)
    transaction.exhume(letter_id)
    if replay:
        entry, name = Entry.of(*found[0]), found[0][1][b"stream"].decode()
        if name not in QUEUES:
            raise RefusedError(f"this release has no stream {name}")
        transaction.send_body(QUEUES[name], entry.body, entry.ride)
    await transaction.commit()
