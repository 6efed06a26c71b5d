"""Who is signed in: by a password and a cookie, or on the word of the fleet's proxy."""

import asyncio
import hashlib
import hmac
import secrets
from typing import cast

from starlette.requests import Request

from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import ForbiddenError, OverloadError, RefusedError, UnknownKeyError
from leftbehind.runtime.streams import KEY_PREFIX
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.runtime.users import MAX_NAME, Users, folded_name
from leftbehind.v1.user_pb2 import User

COOKIE = "leftbehind-session"
PROXY_SECRET_HEADER = "X-Leftbehind-Proxy-Secret"
SESSION_SECONDS = 12 * 3600
MOST_TRIES, TRIES_SECONDS = 10, 300
# Each check of a password takes a core for a tenth of a second.
_CHECKS_AT_ONCE, _CHECKS_WAITING = 2, 20


class LockedOutError(RefusedError):
    http_status = 429


class Sessions:
    def __init__(self, context: Context) -> None:
        self.users = Users(context.redis, context.settings.confirming_replicas)
        self.is_by_proxy = context.settings.console_user_header is not None
        self._redis = context.redis
        self._settings = context.settings
        self._checking, self._checks = asyncio.Semaphore(_CHECKS_AT_ONCE), 0

    async def user_of(self, request: Request) -> str:
        if self.is_by_proxy:
            return self._named_by_proxy(request)
        token = request.cookies.get(COOKIE, "")
        held = cast(bytes, await self._redis.get(_key("session", token)) or b"").decode()
        salt, _, name = held.partition(" ")
        # Each password has a salt of its own, so a new one ends the sessions of the old.
        if (user := await self.users.find(name)) is None or user.salt.hex() != salt:
            raise UnknownKeyError("you have been signed out: reload the page to sign in again")
        return user.name

    async def check_password(self, name: str, password: str) -> User:
        if self._checks >= _CHECKS_WAITING:
            raise OverloadError("too many people are signing in at once")
        tries_key = _key("tries", folded_name(name))
        self._checks += 1
        try:
            # Counted first, or guesses that are made side by side would all be heard.
            await self._count_try(tries_key)
            async with self._checking:
                user = await self.users.verify(name, password)
        finally:
            self._checks -= 1
        if user is None:
            raise ForbiddenError("the name or the password is wrong")
        await self._redis.delete(tries_key)
        return user

    async def start(self, user: User) -> str:
        """The cookie's value."""
        token, transaction = secrets.token_urlsafe(32), Transaction(self._redis)
        transaction.drains = True
        held = f"{user.salt.hex()} {user.name}"
        transaction.write("SET", _key("session", token), held, "EX", SESSION_SECONDS)
        await transaction.commit()
        return token

    async def end(self, request: Request) -> None:
        await self._redis.delete(_key("session", request.cookies.get(COOKIE, "")))

    async def _count_try(self, key: str) -> None:
        async def count(transaction: Transaction) -> None:
            if int(await transaction.read(key) or 0) >= MOST_TRIES:
                minutes = TRIES_SECONDS // 60
                raise LockedOutError(f"too many wrong passwords: try again in {minutes} minutes")
            transaction.drains = True
            transaction.write("INCR", key)
            transaction.write("EXPIRE", key, TRIES_SECONDS, "NX")

        await transact(self._redis, count)

    def _named_by_proxy(self, request: Request) -> str:
        header, secret = self._settings.console_user_header, self._settings.console_proxy_secret
        assert header
        assert secret
        offered = request.headers.get(PROXY_SECRET_HEADER, "").encode("latin-1")
        if not hmac.compare_digest(offered, secret.get_secret_value().encode()):
            raise ForbiddenError("this console is reached only through the fleet's sign-on")
        # Two would mean that the proxy adds its own to one that the caller sent.
        names = request.headers.getlist(header)
        name = names[0].encode("latin-1").decode(errors="replace") if len(names) == 1 else ""
        if not (1 <= len(name) <= MAX_NAME and name.isprintable()):
            raise ForbiddenError(f"the fleet's sign-on must name one user in {header}")
        return name


def _key(kind: str, text: str) -> str:
    return f"{KEY_PREFIX}{kind}:{hashlib.sha256(text.encode()).hexdigest()}"
