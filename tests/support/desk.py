"""The console beside capture and the notifier, and a member of staff who uses it over HTTP."""

import re
from contextlib import asynccontextmanager

import httpx

from leftbehind.console import service as console
from leftbehind.console.sessions import COOKIE, Sessions
from leftbehind.console.visit import TOKEN_COOKIE
from leftbehind.rides.case import stamp_of, state_name
from leftbehind.rides.deliveries import progress_name
from leftbehind.rides.store import get_ride
from leftbehind.runtime.load import read_queues
from leftbehind.runtime.streams import DELETIONS, NOTICES, NOTIFIER, REVIEWS, WEBHOOK
from leftbehind.v1.result_pb2 import VERDICT_ITEMS, Box, Item, PairResult, Ring
from leftbehind.v1.user_pb2 import User
from tests.support.services import serving
from tests.support.waiting import eventually

LINK_URL = "https://found.fleet.example"
TOKEN = "0" * 32


def found(*labels, confidence=0.9, shift=0):
    """Items side by side, in a photo of the size of `noise_photo`."""
    result = PairResult(verdict=VERDICT_ITEMS, width=128, height=96, model="test")
    for place, label in enumerate(labels):
        x1, y1, x2, y2 = 8 + 40 * place, 20 + shift, 38 + 40 * place, 50 + shift
        triangle = Ring(xy=[x1, y1, x2 - 1, y1, x1, y2 - 1])
        box = Box(x1=x1, y1=y1, x2=x2, y2=y2)
        result.items.append(Item(label=label, confidence=confidence, box=box, outline=[triangle]))
    return result


class Desk:
    def __init__(self, fleet, addresses, web, public):
        self.fleet, self.addresses, self.web, self.public = fleet, addresses, web, public
        self.redis = fleet.context.redis

    async def sign_in(self, name):
        """With no password, which would take a tenth of a second to store and to check."""
        sessions = Sessions(self.fleet.context)
        user = User(name=name, salt=b"salt", password_scrypt=b"none", change_time=1)
        await sessions.users.restore(user)
        self.web.cookies.set(COOKIE, await sessions.start(user))
        self.web.cookies.set(TOKEN_COOKIE, TOKEN)

    async def ride(self, finding, ride="r", **opening):
        await self.fleet.open(ride=ride, **opening)
        await self.fleet.photograph(finding, ride=ride)
        await eventually(lambda: self.is_decided(ride))

    async def is_decided(self, ride):
        return (await self.record(ride)).HasField("result")

    async def settled(self):
        async def is_idle():
            streams = (NOTIFIER, REVIEWS, WEBHOOK, NOTICES, REVIEWS, NOTICES, REVIEWS, DELETIONS)
            return not any(queue.messages for queue in await read_queues(self.redis, streams))

        await eventually(is_idle)

    async def record(self, ride="r"):
        return await get_ride(self.redis, ride)

    async def states(self, ride="r"):
        return [state_name(item.state) for item in (await self.record(ride)).case.items]

    async def deliveries(self, notice, ride="r"):
        every = (await self.record(ride)).case.deliveries
        return [(d.receiver, progress_name(d.progress)) for d in every if d.notice == notice]

    async def post(self, path, status=303, **fields):
        response = await self.web.post(path, data={"token": TOKEN, **fields})
        assert response.status_code == status, response.text
        return response

    async def decide(self, state, item=1, ride="r"):
        was = await self.stamp(item, ride)
        await self.post(f"/rides/{ride}/items/{item}/state", was=was, state=state)

    async def rename(self, kind, name="", ride="r"):
        was = await self.stamp(1, ride)
        await self.post(f"/rides/{ride}/items/1/name", was=was, kind=kind, name=name)

    async def stamp(self, item=1, ride="r"):
        return stamp_of((await self.record(ride)).case.items[item - 1])

    async def page(self, path, **query):
        response = await self.web.get(path, params=query or None)
        assert response.status_code == 200, response.text
        return response.text

    async def listed(self, **query):
        """The rides on the inbox's cards."""
        return re.findall(r'class="card" href="/rides/([^?]+)', await self.page("/", **query))

    async def link(self, ride="r"):
        """Its path, once there is one."""

        async def token():
            return (await self.record(ride)).case.link.token

        return f"/i/{await eventually(token)}"


@asynccontextmanager
async def running_desk(running, folder, alerts="", texts="", **settings):
    """`alerts` and `texts` are the contents of those two files."""
    if "[passenger]" not in alerts:
        alerts += "\n[passenger]\nwait_seconds = 0"
    for name, text in (("alerts_file", alerts), ("texts_file", texts)):
        settings[name] = folder / f"{name}.toml"
        settings[name].write_text(text)
    settings = {"deadline_seconds": 3600, "link_url": LINK_URL} | settings
    ports = {"console_port": 0, "link_port": 0}
    async with (
        running(**settings) as fleet,
        serving(console.open_service, fleet.context, **ports, **settings) as addresses,
        _client(addresses["console"]) as web,
        _client(addresses["links"]) as public,
    ):
        desk = Desk(fleet, addresses, web, public)
        await desk.sign_in("Ada")
        yield desk


def signed_in(address, name, password):
    """A client that has been through the login page."""
    web = httpx.Client(base_url=address, timeout=600, trust_env=False)
    token = re.search(r'name="token" value="(\w+)"', web.get("/login").text)[1]
    web.post("/login", data={"token": token, "name": name, "password": password})
    return web


def _client(address):
    return httpx.AsyncClient(base_url=f"http://{address}", timeout=None, verify=False)
