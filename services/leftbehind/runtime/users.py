"""Those who may sign in to the console. Redis holds a salted scrypt digest of each password."""

import asyncio
import hashlib
import hmac
import re
import secrets
import time
import unicodedata
from collections.abc import AsyncIterator
from typing import cast

from redis.asyncio import Redis

from leftbehind.runtime.errors import NotFoundError, RefusedError
from leftbehind.runtime.packing import pack, unpack
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.user_pb2 import User

LEAST_PASSWORD, MAX_PASSWORD, MAX_NAME = 10, 256, 128
_NAMES_KEY = f"{KEY_PREFIX}users"
# As much work as OWASP asks for, in its variant with 16 MB.
_SCRYPT = {"n": 2**14, "r": 8, "p": 5}


def folded_name(name: str) -> str:
    """Phones add capitals and spaces."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", name).strip()).casefold()


class Users:
    def __init__(self, redis: Redis, replicas: int = 0) -> None:
        self._redis = redis
        self._replicas = replicas

    async def find(self, name: str) -> User | None:
        user = _user(cast(bytes | None, await self._redis.get(_key(name))))
        return user if user.password_scrypt else None

    async def verify(self, name: str, password: str) -> User | None:
        """Takes as long for a name that is unknown."""
        user = await self.find(name) or User()
        digest = await _digest(password[: MAX_PASSWORD + 1], user.salt)
        return user if hmac.compare_digest(digest, user.password_scrypt) else None

    async def set_password(self, name: str, password: str) -> User:
        name = name.strip()
        if not (1 <= len(name) <= MAX_NAME and name.isprintable()):
            raise RefusedError(f"a name is one line of 1 to {MAX_NAME} characters")
        if not LEAST_PASSWORD <= len(password) <= MAX_PASSWORD:
            raise RefusedError(f"a password has {LEAST_PASSWORD} to {MAX_PASSWORD} characters")
        user = User(name=name, salt=secrets.token_bytes(16))
        user.password_scrypt = await _digest(password, user.salt)
        await self._store(user, is_restored=False)
        return user

    async def remove(self, name: str) -> None:
        if (user := await self.find(name)) is None:
            raise NotFoundError(f"there is no user {name[:MAX_NAME]!r}")
        await self._store(User(name=user.name), is_restored=False)

    async def restore(self, user: User) -> None:
        await self._store(user, is_restored=True)

    async def exist(self) -> bool:
        return bool(await self._redis.exists(_NAMES_KEY))

    async def every(self) -> AsyncIterator[User]:
        """Those who were removed included."""
        for name in sorted(cast(set[bytes], await self._redis.smembers(_NAMES_KEY))):
            yield _user(cast(bytes | None, await self._redis.get(_key(name.decode()))))

    async def _store(self, user: User, is_restored: bool) -> None:
        async def work(transaction: Transaction) -> None:
            held = _user(await transaction.read(_key(user.name)))
            if not is_restored:
                user.change_time = max(time.time(), held.change_time + 1e-3)
            if user.change_time > held.change_time:
                # A leaked password must be replaceable while Redis is full.
                transaction.drains = True
                transaction.write("SET", _key(user.name), pack(user))
                transaction.write("SADD", _NAMES_KEY, folded_name(user.name))

        await transact(self._redis, work, self._replicas)


async def _digest(password: str, salt: bytes) -> bytes:
    typed = unicodedata.normalize("NFKC", password).encode()
    return await asyncio.to_thread(hashlib.scrypt, typed, salt=salt, **_SCRYPT)


def _user(packed: bytes | None) -> User:
    return unpack(User, packed) if packed else User()


def _key(name: str) -> str:
    return f"{KEY_PREFIX}user:{folded_name(name)}"
