import asyncio

import pytest

from leftbehind.capture.service import open_service
from leftbehind.client import Client, ServerError
from tests.support.services import serving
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
