import json
import socket
import subprocess

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from leftbehind.capture import service as capture
from leftbehind.notifier.service import open_service
from leftbehind.v1.notifier_pb2 import ReviewRideRequest
from leftbehind.v1.notifier_pb2_grpc import NotifierServiceStub
from tests.support.cabins import noise_photo
from tests.support.services import serving
from tests.support.up import LEFTBEHIND, environment, leftbehind
from tests.support.waiting import eventually, until
from tests.support.webhook import API_KEY, AUTHORIZED


async def test_health_and_calls_tell_the_truth_about_redis(context, redis_server):
    async with (
        serving(open_service, context) as addresses,
        grpc.aio.insecure_channel(addresses["grpc"]) as channel,
    ):

        async def is_in(status):
            return (await HealthStub(channel).Check(HealthCheckRequest())).status == status

        async def answer():
            request, key = ReviewRideRequest(ride_id="r"), tuple(AUTHORIZED.items())
            return await NotifierServiceStub(channel).ReviewRide(request, metadata=key).code()

        assert await is_in(HealthCheckResponse.SERVING)
        redis_server.kill()
        await eventually(lambda: is_in(HealthCheckResponse.NOT_SERVING))
        assert await answer() == grpc.StatusCode.UNAVAILABLE
        redis_server.start()
        await eventually(lambda: is_in(HealthCheckResponse.SERVING))
        assert await answer() == grpc.StatusCode.NOT_FOUND


def test_a_service_waits_for_redis_and_stops_cleanly_on_sigterm(tmp_path, redis_server):
    ready_file = tmp_path / "ready.json"
    redis_server.kill()
    settings = environment(
        port=0, data_dir=tmp_path, redis_url=redis_server.url, ready_file=ready_file
    )
    with subprocess.Popen(
        [LEFTBEHIND, "serve", "watershed"], env=settings, stderr=subprocess.PIPE
    ) as service:
        try:
            first_line = json.loads(service.stderr.readline())
            assert not ready_file.exists()
            redis_server.start()
            until(ready_file.exists)
        finally:
            service.terminate()

    assert (first_line["service"], first_line["event"]) == ("watershed", "waiting out an outage")
    assert service.returncode == 0


@pytest.mark.parametrize(("taken", "free"), [("--port", "--http-port"), ("--http-port", "--port")])
def test_a_port_in_use_is_explained(tmp_path, redis_server, taken, free):
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        port = occupant.getsockname()[1]
        run = leftbehind(
            "serve", "capture", taken, port, free, 0, data_dir=tmp_path, redis_url=redis_server.url
        )

    assert run.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port}" in run.stderr
    assert "Traceback" not in run.stderr


def test_after_sigterm_capture_is_unready_but_answers_and_sends_clients_on(tmp_path, redis_server):
    ready_file = tmp_path / "ready.json"
    own = {"ready_file": ready_file, "linger_seconds": 600, "api_key": API_KEY}
    settings = environment(
        port=0, http_port=0, data_dir=tmp_path, redis_url=redis_server.url, **own
    )
    with subprocess.Popen([LEFTBEHIND, "serve", "capture"], env=settings) as service:
        try:
            until(ready_file.exists)
            addresses = json.loads(ready_file.read_text())
            service.terminate()
            with grpc.insecure_channel(addresses["grpc"]) as channel:

                def health(name):
                    return HealthStub(channel).Check(HealthCheckRequest(service=name)).status

                until(lambda: health("") == HealthCheckResponse.NOT_SERVING)
                assert health("liveness") == HealthCheckResponse.SERVING
            answer = httpx.get(f"http://{addresses['http']}/v1/rides/r", headers=AUTHORIZED)
        finally:
            service.kill()

    assert (answer.status_code, answer.headers["connection"]) == (404, "close")


async def test_a_service_is_unready_while_its_photo_store_fails(context):
    async with (
        serving(capture.open_service, context) as addresses,
        grpc.aio.insecure_channel(addresses["grpc"]) as channel,
        httpx.AsyncClient(base_url=f"http://{addresses['http']}", headers=AUTHORIZED) as http,
    ):

        async def is_in(status):
            return (await HealthStub(channel).Check(HealthCheckRequest())).status == status

        folder = context.settings.data_dir / "photos"
        folder.rename(away := folder.with_name("away"))
        folder.touch()
        refusal = await http.put("/v1/rides/r/photos/a/after", content=noise_photo(1))
        assert refusal.status_code == 503
        await eventually(lambda: is_in(HealthCheckResponse.NOT_SERVING))
        folder.unlink()
        folder.symlink_to(away)
        await eventually(lambda: is_in(HealthCheckResponse.SERVING))
