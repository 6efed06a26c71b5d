"""Reaching Redis, directly or through Sentinel, and running scripts on it."""

from collections.abc import Sequence
from typing import Any

from redis.asyncio import Redis, Sentinel
from redis.asyncio.connection import parse_url

from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.streams import KEY_PREFIX

Argument = str | bytes | int | float

_LOCAL_REDIS = "redis://127.0.0.1:6379"
_WAIT_MILLISECONDS = 2000


def connect(settings: Settings) -> Redis:
    url = settings.redis_url.get_secret_value() if settings.redis_url else _LOCAL_REDIS
    # Each waiting reader holds a connection, so the pool must not be what limits them.
    options: dict[str, Any] = {
        "socket_timeout": 10,
        "socket_connect_timeout": 2,
        "max_connections": 4096,
    }
    if settings.redis_password is not None:
        options["password"] = settings.redis_password.get_secret_value()
    if settings.redis_sentinel_master is None:
        return Redis.from_url(url, **options)

    # The URL says how to speak to the master, and the Sentinels say where it is.
    options |= parse_url(url)
    for key in ("host", "port", "connection_class"):
        options.pop(key, None)
    options["ssl"] = url.startswith("rediss:")
    to_sentinels = {key: value for key, value in options.items() if key.startswith("ssl")}
    if settings.redis_sentinel_password is not None:
        to_sentinels["password"] = settings.redis_sentinel_password.get_secret_value()
    addresses = [address.rpartition(":") for address in settings.redis_sentinels]
    sentinel = Sentinel(
        [(host.strip("[]"), int(port)) for host, _, port in addresses],
        sentinel_kwargs={"socket_timeout": 1, "socket_connect_timeout": 1, **to_sentinels},
    )
    master: Redis = sentinel.master_for(settings.redis_sentinel_master, **options)
    return master


async def run_script(
    redis: Redis,
    source: str,
    keys: Sequence[str],
    arguments: Sequence[Argument] = (),
    replicas: int = 0,
) -> Any:
    """Returns only once that many replicas have all that the script wrote, and all that it read."""
    script = redis.register_script(source)
    if not replicas:
        return await script(keys, arguments)
    # WAIT covers the writes of its own connection, so there must be one, and on the same one.
    async with redis.pipeline(transaction=False) as pipeline:
        await script(keys, arguments, pipeline)
        pipeline.set(f"{KEY_PREFIX}confirmed", "")
        pipeline.wait(replicas, _WAIT_MILLISECONDS)
        outcome, _, confirmed = await pipeline.execute()
    if confirmed < replicas:
        raise OutageError(f"{confirmed} of Redis's replicas confirmed a write, and {replicas} must")
    return outcome
