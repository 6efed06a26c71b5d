import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from leftbehind.client import Client, ServerError
from leftbehind.demo.show import SCENES
from leftbehind.names import SIX_SERVICES
from leftbehind.rides.public import ride_to_json
from leftbehind.samples import PICTURES
from leftbehind.v1 import result_pb2 as results
from leftbehind.v1.inference_pb2 import FindChangesRequest
from leftbehind.v1.inference_pb2_grpc import InferenceServiceStub
from leftbehind.v1.preprocess_pb2 import PreprocessRequest
from leftbehind.v1.preprocess_pb2_grpc import PreprocessServiceStub
from leftbehind.v1.refine_pb2 import RefineRequest
from leftbehind.v1.refine_pb2_grpc import RefineServiceStub
from leftbehind.v1.watershed_pb2 import ProposeRequest
from leftbehind.v1.watershed_pb2_grpc import WatershedServiceStub
from leftbehind.vision.photos import MAX_PHOTO_BYTES, PhotoError, decode
from tests.support.cabins import pair_bytes, retaken
from tests.support.scenes import cabin_with, with_cases
from tests.support.tools import ROOT, tool
from tests.support.up import environment, leftbehind
from tests.support.waiting import until
from tests.support.webhook import API_KEY, AUTHORIZED

KEY = tuple(AUTHORIZED.items())


def test_a_ride_sent_with_curl_reaches_the_webhook_signed(up, receiver):
    def curl(path, *arguments):
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", up.http + path, *arguments]
        return subprocess.check_output([*command, "-H", f"Authorization: Bearer {API_KEY}"])

    curl("/v1/rides/r1", "-X", "PUT", "-d", '{"vehicle_id": "cab-7", "cameras": ["rear"]}')
    for phase in ("before", "after"):
        curl(f"/v1/rides/r1/photos/rear/{phase}", "-T", PICTURES / "phone" / f"{phase}.jpg")

    (delivery,) = until(lambda: receiver.about("r1"))
    alert = delivery.event["data"]
    assert (alert["verdict"], alert["items"][0]["camera"]) == ("items", "rear")
    assert alert == json.loads(curl("/v1/rides/r1"))
    assert decode(curl(alert["items"][0]["picture"])).size


def test_a_ride_over_grpc_can_be_watched_and_the_watch_resumed(client, pipeline):
    before, after = pair_bytes("bag")
    watch, seen = client.watch(), []
    for ride_id in ("first", "second"):
        client.add_photo(ride_id, "rear", "after", after)
        client.add_photo(ride_id, "rear", "before", before)
        assert client.open_ride(ride_id, "cab-7", ["rear"], contact="seat 2").ride_id == ride_id
        seen.append(next(watch))

    (first, cursor), (second, _) = seen
    assert first == client.get_ride("first")
    assert [item.box for item in first.items] == [
        item.box for item in pipeline.compare(before, after).items
    ]
    assert decode(client.item_picture("first", 0)).size
    assert next(client.watch(cursor))[0] == second
    for bad, words in [("1-1", "too old"), ("$", "not one that this server gave")]:
        with pytest.raises(ServerError, match=words):
            next(client.watch(bad))


def test_a_photo_that_is_cut_short_is_never_clear(client, receiver):
    before, _ = pair_bytes("phone")
    client.open_ride("cut", "cab-7", ["rear"])
    client.add_photo("cut", "rear", "before", before)
    client.add_photo("cut", "rear", "after", before[: len(before) // 2])

    (delivery,) = until(lambda: receiver.about("cut"))
    assert delivery.event["data"]["reason"] == "photo_damaged"


def test_dry_runs_agree_with_one_process_raise_no_alert_and_keep_nothing(
    up, client, pipeline, receiver
):
    def kept():
        with up.redis() as redis:
            keys = sorted(redis.keys("*ride*") + redis.keys("*dry-run*") + redis.keys("*dead*"))
            photos = sorted(up.data_dir.glob("photos/*/*"))
            return keys, photos, redis.zcard("leftbehind:timers"), len(receiver.deliveries)

    before, after = pair_bytes("phone")
    pairs = [*map(pair_bytes, SCENES), (before, before), (before, after[:9000])] * 2
    kept_at_first = kept()

    with ThreadPoolExecutor(len(pairs)) as pool:
        remote = list(pool.map(lambda pair: client.compare(*pair), pairs))

    assert remote == [pipeline.compare(*pair) for pair in pairs]
    assert remote[len(SCENES)].verdict == results.VERDICT_CLEAR
    assert kept() == kept_at_first


def test_photos_of_the_largest_size_go_all_the_way(client, pipeline):
    pair = pair_bytes("phone")

    result = client.compare(*(photo.ljust(MAX_PHOTO_BYTES, b"\0") for photo in pair))

    assert result == pipeline.compare(*pair)


def test_the_server_agrees_with_one_process_on_real_photos(up, test_data, tmp_path):
    outputs = []
    for side in ("before", "after"):
        (tmp_path / side).mkdir()
        for folder in (test_data / "data" / "pairs").glob(f"*/{side}"):
            # Every eighth pair of each set, since all of them twice over take two minutes.
            for photo in sorted(folder.iterdir(), key=lambda file: file.stem)[::8]:
                (tmp_path / side / f"{folder.parent.name}-{photo.name}").symlink_to(photo)
    for name, flags in [("local", []), ("remote", ["--server", up.grpc])]:
        out = tmp_path / name
        run = leftbehind("compare", "--pairs", tmp_path, "--out", out, *flags, api_key=API_KEY)
        assert run.returncode == 0, run.stderr
        outputs.append({file.name: file.read_bytes() for file in out.iterdir()})
    assert outputs[0]
    assert outputs[0] == outputs[1]


def test_the_stages_calls_chain_into_the_same_result(up, pipeline):
    before, after = pair_bytes("phone")
    analysis = None
    for service, stub, method, request in [
        ("preprocess", PreprocessServiceStub, "Preprocess", PreprocessRequest),
        ("watershed", WatershedServiceStub, "Propose", ProposeRequest),
        ("inference", InferenceServiceStub, "FindChanges", FindChangesRequest),
        ("refine", RefineServiceStub, "Refine", RefineRequest),
    ]:
        with grpc.insecure_channel(up.address(service)) as channel:
            call = getattr(stub(channel), method)
            refused = call.future(request(before=b"", after=after), metadata=KEY)
            assert refused.code() == grpc.StatusCode.INVALID_ARGUMENT
            reply = call(request(before=before, after=after, analysis=analysis), metadata=KEY)
            analysis = reply.analysis

    assert analysis.result == pipeline.compare(before, after)


@pytest.mark.parametrize("service", SIX_SERVICES)
def test_each_service_has_health_and_reflection_and_every_call_needs_the_key(up, service):
    name = f"leftbehind.v1.{service.title()}Service"
    with grpc.insecure_channel(up.address(service)) as channel:
        check = HealthStub(channel).Check
        until(lambda: check(HealthCheckRequest(service=name)).status == HealthCheckResponse.SERVING)
        reflected = ProtoReflectionDescriptorDatabase(channel)
        assert name in reflected.get_services()
        (api,) = reflected.FindFileContainingSymbol(name).service
        for method in api.method:
            for metadata in ((), (("authorization", "Bearer wrong"),)):
                answer = channel.unary_unary(f"/{name}/{method.name}").future(b"", None, metadata)
                assert answer.code() == grpc.StatusCode.UNAUTHENTICATED


def test_the_client_explains_what_went_wrong(up, client):
    before, after = pair_bytes("phone")
    with pytest.raises(PhotoError, match="after photo: the file is empty"):
        client.compare(before, b"")
    with pytest.raises(ServerError, match="there is no ride nobody"):
        client.get_ride("nobody")
    with up.client("wrong") as stranger, pytest.raises(ServerError, match="refused the API key"):
        stranger.compare(before, after)
    with Client(up.address("refine"), API_KEY) as lost, pytest.raises(ServerError, match="is not"):
        lost.compare(before, after)
    nowhere = Client(f"unix://{up.data_dir}/nothing", API_KEY, patience_seconds=0)
    with nowhere, pytest.raises(ServerError, match="unreachable"):
        nowhere.compare(before, after)


def test_only_loopback_is_listened_on_and_redis_is_private(up):
    hosts = {
        connection.laddr.ip
        for process in up.descendants()
        for connection in process.net_connections()
        if connection.status == "LISTEN"
    }

    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not up.find("redis-server").net_connections()
    for folder in (up.scratch_dir, up.data_dir):
        assert folder.stat().st_mode & 0o077 == 0


def test_ray_refuses_a_caller_without_its_token(up):
    (listener,) = (c for c in up.find("gcs_server").net_connections() if c.status == "LISTEN")
    with grpc.insecure_channel(f"127.0.0.1:{listener.laddr.port}") as channel:
        answer = channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetClusterId").future(b"")

        assert answer.code() == grpc.StatusCode.UNAUTHENTICATED


def test_a_second_up_on_the_same_folder_is_refused(up):
    run = leftbehind("up", "--data-dir", up.data_dir, "--port", 0, "--http-port", 0)

    assert run.returncode == 2
    assert "another leftbehind is using" in run.stderr


@pytest.mark.parametrize("example", ["curl.sh", "grpcurl.sh", "async_client.py"])
def test_the_examples_run(up, example):
    program = sys.executable if example.endswith(".py") else tool(example.removesuffix(".sh"))
    variables = environment(api_key=API_KEY)
    variables["PATH"] = os.pathsep.join([str(Path(program).parent), variables["PATH"]])
    photos = [PICTURES / "phone" / f"{side}.jpg" for side in ("before", "after")]
    command = [ROOT / "examples" / example, up.http if example == "curl.sh" else up.grpc, example]

    done = subprocess.run([*command, *photos], env=variables, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "phone" in done.stdout


@pytest.mark.parametrize("place", ["rear", (415, 455, 545, 625), None])
def test_the_drivers_phone_is_registered_from_a_photo_and_stays_quiet(client, place):
    vehicle, empty = f"cab-{type(place).__name__}", cabin_with()

    def ride(number, after):
        ride_id = f"{vehicle}-{number}"
        client.open_ride(ride_id, vehicle, ["rear"], ride_number=number)
        client.add_photo(ride_id, "rear", "before", retaken(empty))
        client.add_photo(ride_id, "rear", "after", retaken(after, seed=1))
        until(lambda: client.get_ride(ride_id).revision)
        return ride_to_json(client.get_ride(ride_id))

    def register(name, pattern):
        showing = with_cases(empty, (pattern, (480, 540), 5))
        photo = showing[440:640, 400:560] if place is None else showing
        return client.add_thing(vehicle, name, retaken(photo), place)

    ride(1, empty)
    assert register("phone", 1).things == ["phone"]
    with pytest.raises(ServerError, match="too plain"):
        register("black-phone", None)

    quiet = ride(2, with_cases(empty, (1, (680, 540), 200)))
    assert (quiet["verdict"], quiet["drivers_things"][0]["name"]) == ("clear", "phone")
    assert client.thing_picture(vehicle, "phone").startswith(b"\xff\xd8")
    client.delete_thing(vehicle, "phone")
    assert ride(3, with_cases(empty, (1, (680, 540), 200)))["verdict"] == "items"
