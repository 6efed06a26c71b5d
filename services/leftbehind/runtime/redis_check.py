"""Says at start whether a Redis is too old to use, or set up so that it could lose rides."""

from collections.abc import Mapping
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import ResponseError

from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.logs import log

OLDEST_VERSION = 7


async def check_redis(redis: Redis) -> None:
    try:
        info = await redis.info()
    except ResponseError:
        # This user may not ask.
        return
    if lacking := lacking_settings(info):
        log.warning("this Redis can lose rides", needs=", ".join(lacking))


def lacking_settings(info: Mapping[str, Any]) -> list[str]:
    """From the reply to INFO, since hosted servers forbid CONFIG. Raises for an old server."""
    version = str(info.get("redis_version", OLDEST_VERSION))
    if int(version.partition(".")[0]) < OLDEST_VERSION:
        raise SetupError(f"this Redis is {version}; leftbehind needs {OLDEST_VERSION} or newer")
    lacking = {
        "appendonly yes": info.get("aof_enabled") == 0,
        "maxmemory-policy noeviction": info.get("maxmemory_policy", "noeviction") != "noeviction",
    }
    return [setting for setting, is_lacking in lacking.items() if is_lacking]
