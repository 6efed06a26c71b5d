"""Whether a process is ready: for its probes, for `leftbehind status` and for `up`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leftbehind.runtime.blobs.home import settle_home
from leftbehind.runtime.consumer import Consumer
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES
from leftbehind.runtime.logs import log
from leftbehind.runtime.presence import Presence
from leftbehind.runtime.redis_check import check_redis
from leftbehind.runtime.rpc import RpcServer
from leftbehind.runtime.timers import fire_due_timers

if TYPE_CHECKING:
    from leftbehind.runtime.service import Service


class Health:
    """A service is ready while it can write to Redis, reach the photos and do its own work."""

    def __init__(
        self,
        service: "Service",
        context: Context,
        rpc: RpcServer,
        addresses: Mapping[str, str],
        consumers: Sequence[Consumer[Any]],
    ) -> None:
        self._consumers = consumers
        self._service = service
        self._context = context
        self._rpc = rpc
        self._addresses = addresses
        self.is_announced = False
        # Whether Redis and the photo store have been found to be the right ones.
        self.is_checked = False
        self.presence = Presence(context.redis, service.name)

    async def tick(self) -> None:
        context, service = self._context, self._service
        try:
            # Not before the store works: a mistyped one must not become the photos' home.
            if not self.is_checked and context.blobs.is_reachable:
                await check_redis(context.redis)
                await settle_home(context.redis, context.settings.photo_store)
                self.is_checked = True
            # A write, so health also fails on a Redis that answers but is read-only.
            await fire_due_timers(context.redis)
        except OUTAGES:
            await self._rpc.report_health(False)
            raise
        obstacle = service.obstacle() if context.blobs.is_reachable else "the photo store fails"
        ready = self.is_checked and not obstacle and not context.leaving.is_set()
        await self._rpc.report_health(ready)
        problems = [obstacle, *service.problems(), *(c.problem for c in self._consumers)]
        await self.presence.say(ready, service.model_version(), problems)
        if ready and not self.is_announced:
            _announce(self._addresses, context.settings.ready_file)
            self.is_announced = True


def _announce(addresses: Mapping[str, str], ready_file: Path | None) -> None:
    log.info("listening", **addresses)
    if ready_file is not None:
        draft = ready_file.with_suffix(".draft")
        draft.write_text(json.dumps(addresses))
        draft.replace(ready_file)
