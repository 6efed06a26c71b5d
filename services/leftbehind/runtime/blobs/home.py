"""Redis remembers which store its rides' photos are in, so that no process looks in another.

Such a process would call every photo missing, and take its deletions for done.
"""

from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.buckets import SCHEME
from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.streams import KEY_PREFIX, RIDE_PREFIX
from leftbehind.runtime.transaction import Transaction, transact

_KEY = f"{KEY_PREFIX}photo-store"


async def photos_home(redis: Redis) -> str:
    return cast(bytes, await redis.get(_KEY) or b"").decode()


async def settle_home(redis: Redis, store: str) -> None:
    """Once there are rides, the one move that is allowed is from Redis to a bucket."""

    async def work(transaction: Transaction) -> None:
        home = (await transaction.read(_KEY) or b"").decode()
        if home == store:
            return
        is_allowed = not home or (home == "redis" and store.startswith(SCHEME))
        if not is_allowed and await anext(redis.scan_iter(f"{RIDE_PREFIX}*", 1000), False):
            raise SetupError(
                f"the photo_store of these rides is {home}, not {store}. To move their photos, "
                "restore a backup into a new installation"
            )
        transaction.drains = True
        transaction.write("SET", _KEY, store)

    await transact(redis, work)
