"""Takes one pair through the streams and back, outside any ride."""

import asyncio
import uuid
from contextlib import suppress

from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, OutageError
from leftbehind.runtime.feeds import START, read_feed
from leftbehind.runtime.parking import PARKED_SECONDS, claim_photo, park_photo
from leftbehind.runtime.streams import PREPROCESS, Stream, dry_run_feed
from leftbehind.runtime.transaction import Transaction
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.result_pb2 import PairResult


async def dry_run(
    context: Context,
    before: bytes,
    after: bytes,
    analysis: Analysis | None = None,
    first_stage: Stream[Job] = PREPROCESS,
) -> PairResult:
    await admit_photo(before, "before")
    await admit_photo(after, "after")
    keys = await asyncio.gather(park_photo(context, before), park_photo(context, after))
    job = Job(before_blob_key=keys[0], after_blob_key=keys[1], analysis=analysis)
    job.dry_run_id = uuid.uuid4().hex
    feed = dry_run_feed(job.dry_run_id)
    try:
        transaction = Transaction(context.redis)
        transaction.send(first_stage, job)
        await transaction.commit()
        async with asyncio.timeout(PARKED_SECONDS):
            while not context.stopping.is_set():
                for _, result in await read_feed(context.redis, feed, START):
                    return result
        raise OutageError("the process is stopping")
    finally:
        # If this fails, the photos' timers and the feed's expiry clean up instead.
        with suppress(*OUTAGES):
            transaction = Transaction(context.redis)
            for key in keys:
                await context.blobs.delete(key)
                claim_photo(transaction, key)
            transaction.write("DEL", feed.key)
            await transaction.commit()
