"""Photos in Redis, for an installation that has no shared folder and no bucket."""

from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.blobs.base import Blobs, MissingBlobError
from leftbehind.runtime.blobs.home import photos_home
from leftbehind.runtime.buckets import SCHEME
from leftbehind.runtime.connection import run_script
from leftbehind.runtime.errors import NotMineError, OverloadError
from leftbehind.runtime.streams import KEY_PREFIX


class RedisBlobs(Blobs):
    """Counts its bytes, and takes none past its budget, so that photos never crowd rides out."""

    _USED_KEY = f"{KEY_PREFIX}photo-bytes"
    _PUT = """#!lua
    local more = #ARGV[1] - redis.call('STRLEN', KEYS[1])
    if (redis.call('GET', KEYS[2]) or 0) + more > tonumber(ARGV[2]) then return 0 end
    redis.call('SET', KEYS[1], ARGV[1])
    redis.call('INCRBY', KEYS[2], more)
    return 1
    """
    _DELETE = """#!lua flags=allow-oom
    local size = redis.call('STRLEN', KEYS[1])
    if size > 0 then redis.call('DECRBY', KEYS[2], size) end
    return redis.call('DEL', KEYS[1])
    """

    def __init__(self, redis: Redis, budget_bytes: int, replicas: int) -> None:
        self._redis = redis
        self._budget_bytes = budget_bytes
        self._replicas = replicas

    async def put(self, key: str, data: bytes) -> None:
        keys, arguments = [self._key(key), self._USED_KEY], (data, self._budget_bytes)
        if not await run_script(self._redis, self._PUT, keys, arguments, self._replicas):
            raise OverloadError("the photo store is full")

    async def get(self, key: str) -> bytes:
        if (data := await self.find(key)) is None:
            await self._leave_to_bucket()
            raise MissingBlobError(key)
        return data

    async def delete(self, key: str) -> None:
        if not await self.remove(key):
            await self._leave_to_bucket()

    async def find(self, key: str) -> bytes | None:
        return cast(bytes | None, await self._redis.get(self._key(key)))

    async def remove(self, key: str) -> bool:
        return bool(await run_script(self._redis, self._DELETE, [self._key(key), self._USED_KEY]))

    async def check(self) -> None:
        self.is_reachable = True

    async def _leave_to_bucket(self) -> None:
        if (await photos_home(self._redis)).startswith(SCHEME):
            raise NotMineError("the photo may be in a bucket that this process does not know")

    async def fullness(self) -> float:
        return int(await self._redis.get(self._USED_KEY) or 0) / self._budget_bytes

    @staticmethod
    def _key(key: str) -> str:
        return f"{KEY_PREFIX}photo:{key}"
