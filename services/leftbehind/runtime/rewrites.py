"""Has Redis rewrite its append-only file, in which deleted data stays until then."""

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.logs import log
from leftbehind.runtime.streams import REWRITES
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import FileRewrite


def request_rewrite(transaction: Transaction, latest_time: float) -> None:
    """There is one timer, so one rewrite serves all who have asked."""
    transaction.set_timer(REWRITES, FileRewrite(), latest_time, "LT")


def rewrites(redis: Redis) -> Subscription[FileRewrite]:
    async def rewrite(_request: FileRewrite, _transaction: Transaction) -> None:
        try:
            if (await redis.info("persistence"))["aof_enabled"]:
                await redis.bgrewriteaof()
        except ResponseError as error:
            # One that is under way may have begun before the deletion, so this waits its turn.
            if "in progress" in str(error):
                raise
            log.warning("deleted data stays in Redis's file until it rewrites it", error=str(error))

    return Subscription(REWRITES, rewrite, concurrency=1)
