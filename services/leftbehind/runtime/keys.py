"""The keys that an administrator has made. Redis holds a digest of each, never the secret."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import AsyncIterator
from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.connection import run_script
from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.v1.key_pb2 import Key, StoredKey

_KEYS = f"{KEY_PREFIX}keys"
_ID = "[0-9a-f]{12}"
# A leaked key must be revocable while Redis is full.
_REPLACE = """#!lua flags=allow-oom
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
"""


class Keys:
    def __init__(self, redis: Redis, replicas: int = 0) -> None:
        self._redis = redis
        self._replicas = replicas

    async def find(self, secret: str) -> Key | None:
        """Asks Redis each time, so that a revoked key stops working everywhere at once."""
        parts = re.fullmatch(f"lb_({_ID})_.+", secret)
        stored = parts and await self._load(parts[1])
        if stored and hmac.compare_digest(stored.secret_sha256, _digest(secret)):
            return stored.key
        return None

    async def create(self, rights: Key) -> tuple[Key, str]:
        """The key and its secret."""
        key = Key(
            id=secrets.token_hex(6),
            role=rights.role,
            vehicle_id=rights.vehicle_id,
            note=rights.note,
        )
        key.create_time.GetCurrentTime()
        secret = f"lb_{key.id}_{secrets.token_hex(24)}"
        await self.store(StoredKey(key=key, secret_sha256=_digest(secret)))
        return key, secret

    async def rotate(self, key_id: str, overlap_seconds: float) -> tuple[Key, str]:
        old = await self._get(key_id)
        successor = await self.create(old.key)
        old.key.expire_time.FromMilliseconds(int((time.time() + overlap_seconds) * 1000))
        await self.store(old)
        return successor

    async def revoke(self, key_id: str) -> None:
        """What is left of it stays, so that no restore can bring it back."""
        revoked = await self._get(key_id)
        # Long past, on any server's clock.
        revoked.key.expire_time.FromSeconds(1)
        await self.store(revoked)

    async def every(self) -> AsyncIterator[StoredKey]:
        """Those that no longer work included."""
        async for _, packed in self._redis.hscan_iter(_KEYS, count=500):
            yield unpack(StoredKey, packed)

    async def store(self, stored: StoredKey) -> bool:
        """A key's life can be shortened, and never lengthened. True if the key is new."""
        while True:
            packed = cast(bytes | None, await self._redis.hget(_KEYS, stored.key.id))
            if packed and _end_time(unpack(StoredKey, packed).key) <= _end_time(stored.key):
                return False
            arguments = (stored.key.id, packed or b"", pack(stored))
            if await run_script(self._redis, _REPLACE, [_KEYS], arguments, self._replicas):
                return not packed

    async def _get(self, key_id: str) -> StoredKey:
        # The text is not quoted, since it may be a whole secret that was pasted by mistake.
        if not re.fullmatch(_ID, key_id):
            raise RefusedError("a key's id is 12 hexadecimal digits, as the list of keys shows")
        if (stored := await self._load(key_id)) is None:
            raise NotFoundError(f"there is no key {key_id}")
        return stored

    async def _load(self, key_id: str) -> StoredKey | None:
        packed = cast(bytes | None, await self._redis.hget(_KEYS, key_id))
        stored = unpack(StoredKey, packed) if packed else None
        return stored if stored and is_valid(stored.key) else None


def is_valid(key: Key) -> bool:
    return time.time() < _end_time(key)


def _digest(secret: str) -> bytes:
    # The secret is random and long, so it needs no salt and no slow hash.
    return hashlib.sha256(secret.encode()).digest()


def _end_time(key: Key) -> float:
    return key.expire_time.ToMilliseconds() / 1000 if key.HasField("expire_time") else float("inf")
