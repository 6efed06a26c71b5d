"""Shares the vehicles that have a trigger among capture's processes, by a lease on each."""

import asyncio
import random
import uuid
from contextlib import suppress
from typing import TYPE_CHECKING

from redis.asyncio import Redis

from leftbehind.capture.classifier import load_classifier
from leftbehind.capture.intake import Intake
from leftbehind.fleet.store import find_vehicle, watched_cameras, watched_vehicle_ids
from leftbehind.runtime.connection import run_script
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import OUTAGES, ConflictError
from leftbehind.runtime.logs import log
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.streams import KEY_PREFIX

if TYPE_CHECKING:
    from leftbehind.capture.watched_vehicle import WatchedVehicle

_LEASE_PREFIX = f"{KEY_PREFIX}watcher:"
# Takes, renews or, with no time, gives up a lease that is free or the caller's.
_HOLD = """#!lua flags=allow-oom
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
return 1
"""
_LONGEST_ROUND_SECONDS = 1


async def unwatched_vehicle_ids(redis: Redis) -> set[str]:
    wanted = list(await watched_vehicle_ids(redis))
    holders = await redis.mget([_LEASE_PREFIX + each for each in wanted]) if wanted else []
    return {each for each, holder in zip(wanted, holders, strict=True) if holder is None}


class Watching:
    def __init__(self, context: Context, intake: Intake) -> None:
        self._context = context
        self._intake = intake
        self._name = uuid.uuid4().hex
        self._vehicles: dict[str, WatchedVehicle] = {}
        self._leaving: dict[str, asyncio.Task[None]] = {}
        self._were_free: set[str] = set()
        self._obstacle = ""

    async def run(self) -> None:
        round_seconds = min(self._context.settings.reclaim_seconds / 4, _LONGEST_ROUND_SECONDS)
        try:
            await repeat(self._round, self._context.stopping, round_seconds)
        finally:
            for vehicle_id in list(self._vehicles):
                self._let_go(vehicle_id)
            await asyncio.gather(*self._leaving.values())

    async def _round(self) -> None:
        were_free, self._were_free = self._were_free, set()
        for vehicle_id, watched in list(self._vehicles.items()):
            vehicle = await find_vehicle(self._context.redis, vehicle_id)
            is_ours = await self._hold(vehicle_id, self._context.settings.reclaim_seconds)
            if is_ours and watched.is_up_to_date(vehicle):
                await watched.tend(vehicle)
            else:
                self._let_go(vehicle_id)
        if self._room() > 0:
            self._were_free = await unwatched_vehicle_ids(self._context.redis)
            # After an outage all leases have lapsed, and each holder gets a round to renew its own.
            free = list((were_free & self._were_free) - self._leaving.keys())
            for vehicle_id in random.sample(free, min(len(free), self._room())):
                await self._take_up(vehicle_id)

    async def _take_up(self, vehicle_id: str) -> None:
        try:
            classify = await load_classifier(self._context.settings)
        except ConflictError as error:
            if str(error) != self._obstacle:
                log.error("cannot watch cameras", error=str(error))
            self._obstacle = str(error)
            return
        from leftbehind.capture.watched_vehicle import WatchedVehicle, last_step

        vehicle = await find_vehicle(self._context.redis, vehicle_id)
        fits = 0 < len(watched_cameras(vehicle)) <= self._room()
        if fits and await self._hold(vehicle_id, self._context.settings.reclaim_seconds):
            last = await last_step(self._context, vehicle)
            watched = WatchedVehicle(self._context, self._intake, vehicle, classify, last)
            self._vehicles[vehicle_id] = watched
            log.info("watching", vehicle=vehicle_id, cameras=watched_cameras(vehicle))

    def _let_go(self, vehicle_id: str) -> None:
        async def leave(watched: "WatchedVehicle") -> None:
            await watched.stop()
            with suppress(*OUTAGES):
                await self._hold(vehicle_id, 0)
            del self._leaving[vehicle_id]

        self._leaving[vehicle_id] = asyncio.create_task(leave(self._vehicles.pop(vehicle_id)))

    def _room(self) -> int:
        watched = sum(len(each.sources) for each in self._vehicles.values())
        return self._context.settings.max_watched_cameras - watched

    async def _hold(self, vehicle_id: str, seconds: float) -> bool:
        keys, arguments = [_LEASE_PREFIX + vehicle_id], (self._name, int(1000 * seconds))
        return bool(await run_script(self._context.redis, _HOLD, keys, arguments))
