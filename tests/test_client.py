import asyncio
import inspect
from functools import partial

import pytest

from leftbehind.bench.processes import free_ports
from leftbehind.capture.service import open_service
from leftbehind.client import AsyncClient, Client, ServerError
from leftbehind.vision.photos import PhotoError
from tests.support.fleet import CLEAR
from tests.support.services import serving
from tests.support.waiting import PATIENCE_SECONDS, eventually
from tests.support.webhook import API_KEY


@pytest.mark.parametrize("address", ["http://127.0.0.1:50051", "127.0.0.1", "50051", ":50051", ""])
def test_an_address_of_another_form_is_explained(address):
    with pytest.raises(ServerError, match="must be HOST:PORT"):
        Client(address, API_KEY)


async def test_the_http_port_is_told_from_the_grpc_one(context):
    async with serving(open_service, context) as addresses:
        client = Client(addresses["http"], API_KEY)
        with client, pytest.raises(ServerError, match="that is an HTTP port"):
            await asyncio.to_thread(client.get_ride, "r")


class Awaited:
    """The blocking client behind the other's interface, so that one test serves both."""

    def __init__(self, *arguments, **options):
        self._client = Client(*arguments, **options)

    def __getattr__(self, name):
        return partial(asyncio.to_thread, getattr(self._client, name))

    async def watch(self):
        verdicts = await asyncio.to_thread(self._client.watch)

        async def each():
            while True:
                yield await asyncio.to_thread(next, verdicts)

        return each()


both = pytest.mark.parametrize("kind", [Awaited, AsyncClient])


def test_the_two_clients_have_the_same_calls():
    blocking, awaiting = ({n for n in dir(kind) if n[0] != "_"} for kind in (Client, AsyncClient))

    assert blocking == awaiting
    assert "take: int = 1" in str(inspect.signature(AsyncClient.add_photo))


@both
async def test_a_call_and_a_watch_ride_out_a_restart(kind, running):
    (port,) = free_ports(1)
    client = kind(f"127.0.0.1:{port}", API_KEY, patience_seconds=PATIENCE_SECONDS)
    watching = asyncio.ensure_future(client.watch())
    async with running(capture_port=port) as fleet:
        verdicts = await watching
    opening = asyncio.ensure_future(client.open_ride("r", "cab-7", ["left"]))
    async with running() as fleet:
        await fleet.open(ride="meanwhile")
        await fleet.photograph(CLEAR, ride="meanwhile")
        await fleet.alerts()
    async with running(capture_port=port) as fleet:
        assert (await opening).vehicle_id == "cab-7"
        await fleet.photograph(CLEAR)

        assert [(await anext(verdicts))[0].ride_id for _ in range(2)] == ["meanwhile", "r"]
    await client.close()


@both
async def test_an_overload_is_waited_out_and_a_refusal_is_not(kind, running):
    async with running(max_backlog=1) as fleet:
        client = kind(fleet.addresses["grpc"], API_KEY, patience_seconds=PATIENCE_SECONDS)
        await fleet.open()
        await fleet.upload()

        async def is_refused():
            return (await fleet.http.put("r/photos/left/after", content=b"")).status_code == 429

        await eventually(is_refused)
        opening = asyncio.ensure_future(client.open_ride("next", "cab-7", ["left"]))
        with pytest.raises(ServerError, match="there is no ride"):
            await client.get_ride("next")
        with pytest.raises(PhotoError, match="after photo"):
            await client.add_photo("r", "left", "after", b"no photo")
        await fleet.analyse(CLEAR)

        assert (await opening).ride_id == "next"
        await client.close()


@both
async def test_patience_runs_out(kind, tmp_path):
    client = kind(f"unix://{tmp_path}/nothing", API_KEY, patience_seconds=0.3)

    for call in (partial(client.get_ride, "r"), client.watch):
        with pytest.raises(ServerError, match="unreachable"):
            await call()
    await client.close()
