"""What cameras cost: watching streams, pulling from one, and losing one again and again."""

import os
import time
from contextlib import ExitStack
from statistics import median

import cv2
import numpy as np
import psutil

from leftbehind.cameras.feeds import frames_of
from leftbehind.cameras.pulling import pull
from leftbehind.models.classifier import FrameClassifier
from tests.drills.fleet import expect
from tests.support.cabins import pixels
from tests.support.cameras import RtspServer, SnapshotCamera, write_video
from tests.support.up import Up
from tests.support.waiting import until
from tests.support.webhook import API_KEY


def _shaking_cabin(file, seconds, rate):
    """720p at 2 Mbit/s in H.264's High profile, as an IP camera sends it from a moving car."""
    cabin, dice = cv2.resize(pixels("bag", "before"), (1280, 720)), np.random.default_rng(0)
    shaken = [np.roll(cabin, dice.integers(-2, 3, 2), (0, 1)) for _ in range(12)]
    scenes = [(shaken[number % 12], 0.2) for number in range(5 * seconds)]
    quality = {"preset": "veryfast", "bf": "0", "crf": "18", "maxrate": "2M", "bufsize": "2M"}
    return write_video(file, scenes, rate, noise=3, **quality)


def cameras(folder, streams=10, seconds=20, rate=25, reconnects=500, **settings):
    """Capture, held to one core, watches so many vehicles, each with one 720p RTSP stream."""
    video = _shaking_cabin(folder / "cabin.mp4", seconds + 25, rate)
    with ExitStack() as stack:
        up = stack.enter_context(
            Up(folder, api_key=API_KEY, max_watched_cameras=streams, **settings)
        )
        server, client = stack.enter_context(RtspServer(folder)), stack.enter_context(up.client())
        capture = up.find("serve capture")
        for thread in capture.threads():
            os.sched_setaffinity(thread.id, [max(os.sched_getaffinity(0))])
        idle_bytes = capture.memory_info().rss
        server.play_aside(video)
        for number in range(streams):
            client.set_camera_source(f"cab-{number}", "cabin", server.url, trigger=True)
        until(lambda: server.readers() >= streams)
        time.sleep(3)
        began = sum(capture.cpu_times()[:2])
        time.sleep(seconds)
        busy = (sum(capture.cpu_times()[:2]) - began) / seconds
        expect(server.readers() == streams and not server.is_ahead(), "capture fell behind")
        figures = {
            "Mbit/s": round(8e-6 * video.stat().st_size / (seconds + 25), 1),
            "share of one core": round(busy, 2),
            "MB a stream": round((capture.memory_info().rss - idle_bytes) / streams / 2**20),
        }
        for number in range(streams):
            client.delete_vehicle(f"cab-{number}")
        snapshots = stack.enter_context(SnapshotCamera(cv2.resize(pixels(), (1280, 720))))
        for kind, url in (("RTSP", server.url), ("a snapshot", snapshots.url)):
            figures[f"seconds to pull from {kind}"] = _pull_seconds(url)
    return figures | {"MB after a fifth of the reconnects, and all": _reconnect(folder, reconnects)}


def _pull_seconds(url):
    classify, times = FrameClassifier().chance, []
    for _ in range(7):
        began = time.monotonic()
        pull(url, classify, ()).frame.photo()
        times.append(time.monotonic() - began)
        time.sleep(0.37)
    return round(median(times), 2)


def _reconnect(folder, times):
    video, sizes = write_video(folder / "keys.mp4", [(pixels()[::2, ::2], 200)], 25, g="1"), []
    with RtspServer(folder) as server:
        server.play_aside(video)
        for number in range(1, times + 1):
            frames = frames_of(server.url)
            next(frames).small()
            frames.close()
            if number in (times // 5, times):
                sizes.append(psutil.Process().memory_info().rss >> 20)
    return sizes
