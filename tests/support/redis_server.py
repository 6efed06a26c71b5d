import subprocess
from contextlib import suppress
from pathlib import Path

from redis import Redis, RedisError
from redis.asyncio import Redis as AsyncRedis

from leftbehind.launcher.redis_server import redis_command
from leftbehind.runtime.packing import M, unpack
from leftbehind.runtime.streams import Stream
from leftbehind.runtime.transaction import Transaction
from tests.support.waiting import until


class RedisServer:
    """A real Redis, set up as `leftbehind up` sets it up."""

    def __init__(self, folder: Path) -> None:
        self.url = f"unix://{folder}/redis.sock"
        self._command = redis_command(folder, folder / "redis.sock")
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command)
        until(self._answers)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answers(self) -> bool:
        with suppress(RedisError), Redis.from_url(self.url) as redis:
            return redis.ping()
        return False


async def send(redis: AsyncRedis, stream: Stream[M], message: M) -> None:
    transaction = Transaction(redis)
    transaction.send(stream, message)
    await transaction.commit()


async def queued(redis: AsyncRedis, stream: Stream[M]) -> list[M]:
    entries = await redis.xrange(stream.key)
    return [unpack(stream.message_type, fields[b"body"]) for _, fields in entries]
