"""From real camera servers to alerts, with the shipped networks."""

import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from leftbehind.vision.photos import shrink
from tests.support.cameras import RtspServer, SnapshotCamera, write_video
from tests.support.scenes import cabin_with, with_passenger
from tests.support.up import LEFTBEHIND, environment, leftbehind
from tests.support.waiting import until

BAG, PHONE = ("bag", (700, 520), 0), ("phone", (560, 560), 0)
RESTART_SECONDS = 27
# By ride: each revision's verdict and how many items it has.
ALERTS = [[("clear", 0)], [("items", 1)], [("clear", 0)], [("items", 1), ("clear", 0)]]


@pytest.fixture(scope="module")
def video(test_data, tmp_path_factory):
    empty, bag, phone = cabin_with(), cabin_with(BAG), cabin_with(PHONE)

    def passenger(picture, who):
        return with_passenger(picture, test_data, who)

    scenes = [
        *[(empty, 3), (passenger(empty, 0), 0.3), (empty, 2.7)],
        # A passenger who sits still, through a flash and a tunnel.
        *[(passenger(empty, 0), 2.5), (np.full_like(empty, 255), 0.5), (np.zeros_like(empty), 2.5)],
        *[(passenger(empty, 0), 1.5), (empty, 5)],
        # One who leaves a bag. It stays through the next ride, as the server is restarted.
        *[(passenger(bag, 1), 4), (bag, 3)],
        *[(passenger(bag, 2), 6), (bag, 3)],
        # The driver has taken the bag. The last passenger leans back in for a phone.
        *[(empty, 3), (passenger(empty, 0), 9), (phone, 5), (passenger(phone, 0), 2.5), (empty, 6)],
    ]
    file = tmp_path_factory.mktemp("video") / "rides.mp4"
    return write_video(file, [(shrink(picture, 640), seconds) for picture, seconds in scenes])


def alerts_of(receiver, vehicle):
    rides = {}
    for result in (delivery.event["data"] for delivery in receiver.deliveries):
        if result["vehicle_id"] == vehicle:
            rides.setdefault(result["ride_id"], []).append(result)
    ordered = (sorted(rides[ride], key=lambda result: result["revision"]) for ride in sorted(rides))
    return [[(result["verdict"], len(result["items"])) for result in ride] for ride in ordered]


def settle(client, receiver, vehicle):
    until(lambda: sum(map(len, alerts_of(receiver, vehicle))) >= sum(map(len, ALERTS)))
    until(lambda: not any(queue.messages for queue in client.status().queues))


def test_a_stream_whose_server_is_restarted_gives_exactly_its_rides(
    up, client, receiver, video, tmp_path
):
    """Once as capture watches it, and once as `leftbehind watch` does in the vehicle."""
    _, secret = client.create_key("vehicle", "aboard")
    with RtspServer(tmp_path) as server, ExitStack() as stack:
        client.set_camera_source("afar", "cabin", server.url, trigger=True)
        watcher = subprocess.Popen(
            [LEFTBEHIND, "watch", server.url, "--vehicle=aboard", f"--spool={tmp_path}"],
            env=environment(api_key=secret, server=up.grpc),
            stdout=subprocess.PIPE,
            text=True,
        )
        stack.callback(watcher.kill)

        server.play(video, end=RESTART_SECONDS, readers=2)
        server.kill()
        server.start()
        server.play(video, start=RESTART_SECONDS, readers=2)

        for vehicle in ("afar", "aboard"):
            settle(client, receiver, vehicle)
        watcher.terminate()
        said, _ = watcher.communicate()
        client.delete_vehicle("afar")

    assert alerts_of(receiver, "afar") == alerts_of(receiver, "aboard") == ALERTS
    assert watcher.returncode == 0
    assert "s3cret" not in said + up.output.read_text()
    bags = [r for r in client.list_results(limit=1000)[0] if r.ride_id.startswith("afar-2-")]
    assert client.get_ride(bags[0].ride_id).items[0].HasField("gone_time")


def test_a_recording_waits_in_the_spool_through_a_kill_and_is_sent_later(
    up, client, receiver, video, tmp_path
):
    _, secret = client.create_key("vehicle", "offline")
    flags = ["--vehicle=offline", f"--spool={tmp_path}"]
    nowhere = environment(api_key=secret, server=f"unix://{tmp_path}/nothing")
    command = [LEFTBEHIND, "watch", f"rear={video}", *flags]
    with subprocess.Popen(command, env=nowhere, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            assert any(line.endswith("take 2\n") for line in watcher.stdout)
            second = leftbehind("watch", *flags, api_key=secret, server=up.grpc)
        finally:
            watcher.kill()

    done = leftbehind("watch", *flags, api_key=secret, server=up.grpc)

    assert (second.returncode, "another `leftbehind watch`" in second.stderr) == (1, True)
    assert done.returncode == 0, done.stderr

    def last_words():
        return [ride[-1] for ride in alerts_of(receiver, "offline")]

    until(lambda: last_words() == [ride[-1] for ride in ALERTS])
    assert (tmp_path / "offline.sqlite").stat().st_size < 40_000


def test_photos_are_pulled_on_calls_and_again_until_the_passenger_has_gone(
    up, client, receiver, test_data
):
    empty, bag = cabin_with(), cabin_with(BAG)

    def ride(ride_id, at_start, at_end):
        left.picture = at_start
        asked = len(left.authorizations)
        client.start_ride(ride_id, "pulled", contact="Ada")
        until(lambda: len(left.authorizations) > asked)
        until(lambda: not any(queue.messages for queue in client.status().queues))
        left.picture = at_end
        client.end_ride(ride_id)
        return until(lambda: receiver.about(ride_id))[0].event["data"]

    with SnapshotCamera(empty) as left, SnapshotCamera(empty[:, ::-1], "basic") as right:
        client.set_camera_source("pulled", "left", left.url)
        client.set_camera_source("pulled", "right", right.url)

        assert ride("p1", empty, with_passenger(bag, test_data))["verdict"] == "occupied"
        left.picture = bag
        until(lambda: len(receiver.about("p1")) == 2)
        # This one is seated, with a phone beside them, by the time that the call comes.
        with_phone = cabin_with(BAG, PHONE)
        late = ride("p2", with_passenger(with_phone, test_data), with_phone)

    assert alerts_of(receiver, "pulled") == [[("occupied", 1), ("items", 1)], [("items", 1)]]
    assert (late["items"][0]["label"], late["owner_uncertain"]) == ("phone", True)
