"""Times every command and API call, on small input and on large."""

import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from statistics import median

import cv2
import httpx
import psutil

from leftbehind.bench.processes import usage_by_part
from leftbehind.bench.workload import workload_of
from leftbehind.pair_folders import SIDES
from leftbehind.samples import BAG, sample_pair
from leftbehind.vision.photos import decode, encode_jpeg
from leftbehind.vision.types import Size
from tests.drills.fleet import Ride, expect, rides
from tests.drills.local import installation
from tests.support.mail import MailServer
from tests.support.up import LEFTBEHIND, environment
from tests.support.waiting import until
from tests.support.webhook import API_KEY

SMALL, LARGE = Size(960, 720), Size(4000, 3000)


class Stopwatch:
    def __init__(self):
        self._seconds = defaultdict(list)

    @contextmanager
    def timing(self, name):
        start_time = time.monotonic()
        yield
        self.note(name, time.monotonic() - start_time)

    def note(self, name, seconds):
        self._seconds[name].append(seconds)

    def call(self, method, *arguments):
        with self.timing(f"gRPC {method.__name__}"):
            return method(*arguments)

    def command(self, name, *arguments, text="", **settings):
        """Gives the most megabytes that it held."""
        command = [LEFTBEHIND, *name.split(",")[0].split(), *map(str, arguments)]
        peak = 0
        with self.timing(name), tempfile.TemporaryFile() as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            with subprocess.Popen(command, env=environment(**settings), **streams) as child:
                child.stdin.write(text.encode())
                child.stdin.close()
                # The kernel's own peak would count this process's memory, from before the exec.
                while child.poll() is None:
                    with suppress(psutil.Error):
                        peak = max(peak, psutil.Process(child.pid).memory_info().rss)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(0.02)
            output.seek(0)
            expect(child.returncode == 0, f"{name}: {output.read().decode()}")
        return peak >> 20

    def milliseconds(self):
        return {name: round(1000 * median(each), 1) for name, each in self._seconds.items()}


def _pair(scene, size):
    pictures = (cv2.resize(decode(photo), size) for photo in sample_pair(scene))
    return tuple(encode_jpeg(picture, 95) for picture in pictures)


def _folder_of(folder, pairs, count):
    for side, photos in zip(SIDES, zip(*pairs, strict=True), strict=True):
        (folder / side).mkdir(parents=True)
        for number in range(count):
            file = folder / side / f"{number}.jpg"
            if number < len(photos):
                file.write_bytes(photos[number])
            else:
                file.hardlink_to(folder / side / f"{number % len(photos)}.jpg")
    return folder


def commands(folder, number=5000):
    """Those that need no server. `compare --pairs` gets `number` pairs, and a tenth of that."""
    watch, peaks, pairs = Stopwatch(), {}, workload_of(None, folder).photos
    for size in (SMALL, LARGE):
        label, one = f"{size.width} wide", _folder_of(folder / str(size), [_pair("bag", size)], 1)
        photos = [one / side / "0.jpg" for side in SIDES]
        pictures = ["--mask", one / "mask.png", "--overlay", one / "overlay.jpg"]
        for _ in range(3):
            watch.command(f"compare, {label}", *photos)
            watch.command(f"compare, {label}, with mask and overlay", *photos, *pictures)
    large = [[encode_jpeg(cv2.resize(decode(each), LARGE), 95) for each in p] for p in pairs[:10]]
    for label, some, count in (
        ("1280", pairs, number // 10),
        ("1280", pairs, number),
        ("4000", large, number // 25),
    ):
        source = _folder_of(folder / f"{label}-{count}", some, count)
        name = f"compare --pairs, {count} of {label} wide"
        peaks[name] = watch.command(name, source, "--out", source / "out")
    for name, *arguments in (
        ["--help"],
        ["models"],
        ["check-model", "default"],
        ["export", "--out", folder / "exported"],
        ["alerts check"],
        ["demo", "--out", folder / "demo"],
    ):
        watch.command(name, *arguments)
    return {"ms": watch.milliseconds(), "peak MB": peaks}


def calls(folder, stored=1000, rounds=7):
    """Small is one camera, in an empty installation. Large is eight of 12 megapixels, in one that
    holds `stored` rides. Drivers get their alerts by mail, with pictures."""
    figures = {}
    with MailServer() as mail:
        (rules := folder / "alerts.toml").write_text(f'channels.mail = "{mail.channel()}"')
        settings = {"alerts_file": rules, "link_url": "http://127.0.0.1:8471"}
        with installation(folder, **settings) as (up, fleet), up.client() as client:
            for label, size, cameras, others in (
                ("small", SMALL, 1, 0),
                ("large", LARGE, 8, stored),
            ):
                fleet.send_flat_out(rides(label), others)
                fleet.await_verdicts()
                watch, pair = Stopwatch(), _pair("bag", size)
                for number in range(rounds):
                    name, views = f"{label}-timed-{number}", [f"c{n}" for n in range(cameras)]
                    ride = Ride(name, dict.fromkeys(views, pair), "items", False, vehicle=name)
                    watch.call(client.set_driver, name, f"{name}@example.com")
                    _ride_calls(watch, client, fleet, ride)
                    until(lambda name=name: mail.to(f"{name}@example.com"))
                    _vehicle_calls(watch, client, ride, size)
                    _http_calls(watch, fleet, ride)
                _server_commands(watch, up, folder / label)
                # Services hand freed memory back every five seconds.
                time.sleep(5)
                usage = usage_by_part(psutil.Process(up.process.pid))
                figures[f"{label}: ms"] = watch.milliseconds()
                figures[f"{label}: resident MB"] = {
                    name: round(part.resident_megabytes) for name, part in usage.items()
                }
    return figures


def _ride_calls(watch, client, fleet, ride):
    watch.call(client.open_ride, ride.id, ride.vehicle, list(ride.cameras))
    for phase in (0, 1):
        start_time = time.monotonic()
        for camera, pair in ride.cameras.items():
            watch.call(client.add_photo, ride.id, camera, SIDES[phase], pair[phase])
    while ride.id not in fleet.alerts.by_ride:
        expect(time.monotonic() - start_time < 120, "no alert came")
        time.sleep(0.002)
    watch.note("first after photo to webhook", fleet.alert_time(ride) - start_time)
    watch.call(client.compare, *pair)
    watch.call(client.item_picture, ride.id, 0)
    watch.call(client.list_results, "", 1000)
    for method in (client.get_ride, client.end_ride, client.redeliver_ride):
        watch.call(method, ride.id)
    client.open_ride(spare := f"{ride.id}-spare", ride.vehicle, list(ride.cameras))
    for camera, pair in ride.cameras.items():
        client.add_photo(spare, camera, "before", pair[0])
    watch.call(client.cancel_ride, spare)
    watch.call(client.erase_ride, spare)


def _vehicle_calls(watch, client, ride, size):
    vehicle, photo = ride.vehicle, ride.cameras["c0"][1]
    for camera in ride.cameras:
        watch.call(client.set_zones, vehicle, camera, {"window": [(0, 0), (1, 0), (1, 0.1)]})
    watch.call(client.add_thing, vehicle, "bag", photo, BAG.rescaled(SMALL, size))
    for method in (client.thing_picture, client.delete_thing):
        watch.call(method, vehicle, "bag")
    watch.call(client.set_camera_source, vehicle, "c0", None)
    watch.call(client.camera_faults)
    watch.call(client.get_vehicle, vehicle)
    watch.call(client.delete_camera, vehicle, "c0")
    watch.call(client.delete_vehicle, vehicle)


def _http_calls(watch, fleet, ride):
    def call(name, path, **body):
        with watch.timing(f"HTTP {name}"):
            fleet.web.request(name.split()[0], path, **body).raise_for_status()

    other = f"{ride.id}-http"
    call("PUT ride", other, json={"vehicle_id": other, "cameras": list(ride.cameras)})
    call("PUT photo", f"{other}/photos/c0/before", content=ride.cameras["c0"][0])
    call("GET ride", ride.id)
    call("GET picture", f"{ride.id}/items/0/picture")
    call("GET results", httpx.URL(f"{fleet.http}/v1/results?limit=1000"))
    call("POST cancel", f"{other}/cancel")
    call("DELETE ride", other)


def _server_commands(watch, up, folder):
    folder.mkdir()
    server = {"server": up.grpc, "api_key": API_KEY}
    watch.command("users add", folder.name, "--password-stdin", text="a long password", **server)
    for name, *arguments in (
        ["status"],
        ["keys create", "admin"],
        ["keys list"],
        ["camera faults"],
        ["dead-letters list"],
        ["backup", folder / "backup"],
        ["restore", folder / "backup"],
        ["erase", f"{folder.name}-timed-0"],
    ):
        watch.command(name, *arguments, **server)
