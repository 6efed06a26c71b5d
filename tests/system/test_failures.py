"""Processes are killed while rides flow. The last test ends the module's `up`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from leftbehind.client import ServerError
from leftbehind.results import verdict_name
from tests.support.cabins import pair_bytes
from tests.support.up import is_running
from tests.support.waiting import until

SCENES = ("phone", "sun-moved")


def persist(call, *arguments):
    """Repeats a call until it is accepted, as a vehicle must."""

    def is_accepted():
        try:
            return call(*arguments)
        except ServerError as error:
            if error.code != grpc.StatusCode.UNAVAILABLE:
                raise

    until(is_accepted)


@pytest.mark.parametrize(
    "victims",
    [
        ["redis-server"],
        ["serve capture", "serve preprocess", "serve watershed", "serve refine", "serve notifier"],
        ["ray::ServeReplica"],
        ["serve inference"],
    ],
    ids=["redis", "five-services", "ray-replica", "inference-with-ray"],
)
def test_no_accepted_ride_is_lost_or_decided_twice(
    up, client, receiver, pipeline, victims, request
):
    expected = {name: verdict_name(pipeline.compare(*pair_bytes(name)).verdict) for name in SCENES}
    rides = {f"{request.node.callspec.id}-{number}": SCENES[number % 2] for number in range(16)}
    doomed = [until(lambda words=words: up.find(words)) for words in victims]
    under_way = threading.Semaphore(0)

    def send(ride_id):
        persist(client.open_ride, ride_id, "cab-7", ["rear"])
        for phase, photo in zip(("before", "after"), pair_bytes(rides[ride_id]), strict=True):
            persist(client.add_photo, ride_id, "rear", phase, photo)
        under_way.release()

    with ThreadPoolExecutor(2) as pool:
        sent = pool.map(send, rides)
        for _ in range(len(rides) // 2):
            until(lambda: under_way.acquire(timeout=1))
        for process in doomed:
            process.kill()
        list(sent)

    for ride_id, name in rides.items():
        events = [delivery.event for delivery in until(lambda r=ride_id: receiver.about(r))]
        assert len({event["id"] for event in events}) == 1
        assert events[0]["data"]["verdict"] == expected[name]


def test_ctrl_c_leaves_nothing_behind(up, client):
    persist(client.compare, *pair_bytes("phone"))
    processes, scratch_dir = up.descendants(), up.scratch_dir

    assert up.press_ctrl_c() == 0

    assert [process for process in processes if is_running(process)] == []
    assert not scratch_dir.exists()
