"""Capture and the notifier together. The test itself stands where the four analysis stages do."""

import asyncio
from contextlib import asynccontextmanager

import httpx

from leftbehind.admin_client import AdminClient
from leftbehind.capture import service as capture
from leftbehind.notifier import service as notifier
from leftbehind.runtime.leases import Leases
from leftbehind.runtime.load import read_queues
from leftbehind.runtime.packing import unpack
from leftbehind.runtime.streams import DELETIONS, NOTIFIER, PREPROCESS, REVIEWS, WEBHOOK
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.result_pb2 import (
    VERDICT_CLEAR,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    Box,
    Item,
    PairResult,
)
from tests.support.cabins import noise_photo
from tests.support.services import serving
from tests.support.up import leftbehind
from tests.support.waiting import eventually
from tests.support.webhook import API_KEY, AUTHORIZED, WEBHOOK_SECRET

CLEAR = PairResult(verdict=VERDICT_CLEAR)
OCCUPIED = PairResult(verdict=VERDICT_OCCUPIED)
PHONE = PairResult(
    verdict=VERDICT_ITEMS,
    items=[Item(label="phone", confidence=0.9, box=Box(x1=10, y1=20, x2=40, y2=50))],
)


class Fleet:
    def __init__(self, context, addresses, http, api, receiver):
        self.context, self.addresses, self.receiver = context, addresses, receiver
        # Relative to /v1/rides/, and to /v1/.
        self.http, self.api = http, api

    async def open(self, cameras=("left",), ride="r", **more):
        body = {"vehicle_id": "cab-7", "cameras": cameras, **more}
        (await self.http.put(ride, json=body)).raise_for_status()

    async def upload(self, camera="left", take=1, ride="r"):
        for path, seed in (("before", 0), (f"after?take={take}", take)):
            sent = await self.http.put(f"{ride}/photos/{camera}/{path}", content=noise_photo(seed))
            sent.raise_for_status()

    async def analyse(self, finding, sketch=b"", purpose="ride", lacks_dismissed=False):
        """Settles the next pair of that purpose, and passes over any other."""
        leases, job = Leases(self.context.redis, PREPROCESS.key, 600, 600), Job()
        while not job.HasField(purpose):
            (entry,) = await eventually(lambda: leases.take_new(1))
            job = unpack(Job, entry.body)
        transaction = Transaction(self.context.redis)
        job.analysis.result.CopyFrom(finding)
        job.analysis.sketch = sketch
        if lacks_dismissed:
            job.analysis.absent_dismissals[:] = [each.id for each in job.analysis.setup.dismissals]
        transaction.send(NOTIFIER, job)
        transaction.acknowledge(PREPROCESS, entry.id, entry.ride)
        await transaction.commit()
        return job

    async def photograph(self, finding, camera="left", take=1, ride="r"):
        await self.upload(camera, take, ride)
        return await self.analyse(finding)

    async def alerts(self):
        """All of them, once the two services have nothing left to do."""

        async def is_idle():
            # In the order in which work moves, so that none slips between two readings.
            streams = (NOTIFIER, REVIEWS, WEBHOOK, DELETIONS)
            return not any(
                queue.messages for queue in await read_queues(self.context.redis, streams)
            )

        await eventually(is_idle)
        return [delivery.event["data"] for delivery in self.receiver.deliveries]

    async def call(self, method, *arguments, key=API_KEY):
        """One of the Python client's methods."""

        def call():
            with AdminClient(self.addresses["grpc"], key, patience_seconds=0) as client:
                return getattr(client, method)(*arguments)

        return await asyncio.to_thread(call)

    async def command(self, *arguments, **variables):
        variables = {"server": self.addresses["grpc"], "api_key": API_KEY} | variables
        done = await asyncio.to_thread(leftbehind, *arguments, **variables)
        assert "Traceback" not in done.stderr
        return done


def _client(base_url):
    return httpx.AsyncClient(base_url=base_url, headers=AUTHORIZED, timeout=None, verify=False)


@asynccontextmanager
async def running_fleet(context, receiver, capture_port=0, **settings):
    settings = {"webhook_url": receiver.url, "webhook_secret": WEBHOOK_SECRET} | settings
    async with (
        serving(capture.open_service, context, port=capture_port, **settings) as addresses,
        serving(notifier.open_service, context, **settings),
        _client(f"http://{addresses['http']}/v1/rides/") as http,
        _client(f"http://{addresses['http']}/v1/") as api,
    ):
        yield Fleet(context, addresses, http, api, receiver)
