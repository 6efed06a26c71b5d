"""A vehicle's first ride, through capture's intake and the notifier's review on a real Redis.

The test stands where the analysis does, and holds the clock.
"""

import asyncio
import itertools
import time
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leftbehind.alerts.rules import Rules
from leftbehind.capture import intake as intake_module
from leftbehind.capture.intake import CAPTURE, Intake
from leftbehind.capture.vehicles import Vehicles
from leftbehind.notifier import review as review_module
from leftbehind.notifier.notices import Teller
from leftbehind.notifier.review import Reviewer
from leftbehind.results import inconclusive, verdict_name
from leftbehind.rides.policy import Policy
from leftbehind.rides.store import get_ride
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import NotFoundError
from leftbehind.runtime.packing import unpack
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.streams import PREPROCESS
from leftbehind.runtime.transaction import transact
from leftbehind.v1.analysis_pb2 import Zone
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.result_pb2 import REASON_PHOTO_MISSING, REASON_TOO_DARK
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening
from tests.support.cabins import noise_photo
from tests.support.fleet import CLEAR, OCCUPIED, PHONE

HOUR = 3600
POLICY = Policy(30, 12 * HOUR, HOUR, keep_photos_seconds=24 * HOUR, keep_rides_seconds=720 * HOUR)
# The driver is a person until the camera's zones say otherwise.
SCENES = ["clear", "phone", "passenger", "driver", "dark", "frozen"]
PHOTOS = {scene: noise_photo(seed) for seed, scene in enumerate(SCENES)}
BEFORE = PHOTOS["frozen"]
FINDINGS = {
    "clear": CLEAR,
    "phone": PHONE,
    "passenger": OCCUPIED,
    "dark": inconclusive(REASON_TOO_DARK, "night"),
}
PAUSES = [("analyse",), ("analyse",), ("analyse",), ("wait", 20), ("wait", 0.4 * HOUR)]


@st.composite
def rides(draw):
    """The cameras, what arrives of the ride, and two orders of that with repeats and pauses."""
    cameras = "abc"[: draw(st.integers(1, 3))]
    sent = [("open",), ("end",), *[("cancel",)] * draw(st.sampled_from([0] * 9 + [1]))]
    for camera in cameras:
        scenes = draw(st.lists(st.sampled_from(["clear", *SCENES]), min_size=1, max_size=2))
        sent += [("before", camera), *(("after", camera, *take) for take in enumerate(scenes, 1))]
    arrived = [message for message in sent if draw(st.sampled_from([True] * 7 + [False]))]
    extras = st.lists(st.sampled_from([*arrived, *PAUSES * 2]), max_size=12)
    return cameras, arrived, [draw(st.permutations([*arrived, *draw(extras)])) for _ in range(2)]


def expected(cameras, arrived):
    if ("cancel",) in arrived:
        return "cancelled"
    is_open, seen = ("open",) in arrived, set()
    for camera in cameras:
        scenes = [message[3] for message in arrived if message[:2] == ("after", camera)]
        scene = scenes[-1] if scenes and ("before", camera) in arrived else "missing"
        seen.add({"driver": "clear" if is_open else "passenger"}.get(scene, scene))
    if "passenger" in seen:
        return "occupied"
    if "phone" in seen:
        return "items"
    return "clear" if is_open and seen == {"clear"} else "inconclusive"


class Play:
    def __init__(self, context, clock, name, cameras):
        self.context, self.clock, self.name, self.cameras = context, clock, name, cameras
        self.intake = Intake(context)
        self.reviewer = Reviewer(context, POLICY, [], Teller(Rules(), makes_links=False))

    async def run(self, messages):
        await self.intake.door.report()
        vehicles = Vehicles(self.context, self.intake.door, None)
        for camera in self.cameras:
            await vehicles.set_zones(self.name, camera, [Zone(xy=[0, 0, 0.3, 0, 0, 1])])
        for kind, *details in messages:
            await getattr(self, kind)(*details)
            await self.review()
        while await self.analyse():
            pass
        await self.wait(13 * HOUR)
        await self.review()
        with suppress(NotFoundError):
            return (await get_ride(self.context.redis, self.name)).result

    async def open(self):
        opening = Opening(vehicle_id=self.name, cameras=self.cameras)
        await self.intake.open_ride(CAPTURE, self.name, opening)

    async def end(self):
        await self.intake.end_ride(CAPTURE, self.name)

    async def cancel(self):
        await self.intake.cancel_ride(CAPTURE, self.name)

    async def before(self, camera):
        await self.intake.add_photo(CAPTURE, self.name, camera, PHASE_BEFORE, 1, BEFORE)

    async def after(self, camera, take, scene):
        await self.intake.add_photo(CAPTURE, self.name, camera, PHASE_AFTER, take, PHOTOS[scene])

    async def wait(self, seconds):
        self.clock.ahead += seconds

    async def analyse(self):
        """The newest pair first, so that outdated analyses come back last."""
        redis = self.context.redis
        for entry, fields in await redis.xrevrange(PREPROCESS.key, count=1):
            await redis.xdel(PREPROCESS.key, entry)
            job = unpack(Job, fields[b"body"])
            job.analysis.result.CopyFrom(await self._finding(job))
            await self.review(job)
            return True
        return False

    async def review(self, job=None):
        await transact(
            self.context.redis, partial(self.reviewer.review, ride_id=self.name, news=job)
        )

    async def _finding(self, job):
        record = await get_ride(self.context.redis, self.name)
        with suppress(MissingBlobError):
            if {job.before_blob_key, job.after_blob_key} <= set(record.blob_keys):
                photo = await self.context.blobs.get(job.after_blob_key)
                scene = next(scene for scene in SCENES if PHOTOS[scene] == photo)
                return FINDINGS.get(scene, CLEAR if job.analysis.setup.zones else OCCUPIED)
        return inconclusive(REASON_PHOTO_MISSING, "deleted")


def test_the_final_verdict_depends_only_on_what_arrived(redis_server, tmp_path, monkeypatch):
    clock, names = SimpleNamespace(ahead=0), map("r{}".format, itertools.count())
    for module in (intake_module, review_module):
        monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: time.time() + clock.ahead))

    async def play(cameras, orders):
        context = Context.connect(
            Settings(redis_url=redis_server.url, data_dir=tmp_path, photo_store="redis")
        )
        async with context.redis:
            await context.redis.config_set("appendfsync", "no")
            await context.blobs.check()
            return [await Play(context, clock, next(names), cameras).run(each) for each in orders]

    @settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
    @given(rides())
    def check(ride):
        cameras, arrived, orders = ride
        results = asyncio.run(play(cameras, orders))
        if arrived:
            one, other = ((r.verdict, r.reason, [i.camera for i in r.items]) for r in results)
            assert one == other
            assert verdict_name(one[0]) == expected(cameras, arrived)

    check()
