"""What the runtime lends to a service."""

import asyncio
from dataclasses import dataclass, field

from redis.asyncio import Redis

from leftbehind.runtime.blobs.base import Blobs
from leftbehind.runtime.blobs.stores import open_blobs
from leftbehind.runtime.connection import connect
from leftbehind.runtime.settings import Settings


@dataclass(frozen=True)
class Context:
    settings: Settings
    redis: Redis
    blobs: Blobs
    # Set when the process is told to stop, and `stopping` once it has lingered.
    leaving: asyncio.Event = field(default_factory=asyncio.Event)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)

    @classmethod
    def connect(cls, settings: Settings) -> "Context":
        redis = connect(settings)
        return cls(settings, redis, open_blobs(settings, redis))
