"""Cameras for tests: an HTTP snapshot server, a real RTSP server, and videos to show on it."""

import base64
import hashlib
import json
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import av
import numpy as np

from leftbehind.bench.processes import free_ports
from tests.support.cabins import retaken
from tests.support.tools import tool
from tests.support.waiting import until

USER, PASSWORD = "admin", "s3cret#p@ss"
LOGIN = f"{USER}:{quote(PASSWORD, safe='')}"
RATE = 10


class SnapshotCamera(ThreadingHTTPServer):
    """Shows `picture`, with new noise each time. `answer` takes over where it is set."""

    def __init__(self, picture, scheme="digest", tls=None):
        super().__init__(("127.0.0.1", 0), _Snapshots)
        self.picture, self.scheme, self.answer = picture, scheme, None
        self.url = f"http://{LOGIN}@127.0.0.1:{self.server_address[1]}/snap.jpg?channel=1"
        if tls is not None:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http:", "https:").replace("127.0.0.1", "localhost")
        self.authorizations = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A reader hangs up whenever it has what it wants."""


class _Snapshots(BaseHTTPRequestHandler):
    def do_GET(self):
        camera, offered = self.server, self.headers.get("authorization", "")
        camera.authorizations.append(offered)
        if not self._is_right(offered):
            offer = f'{camera.scheme.title()} realm="cab", nonce="n0", qop="auth"'
            self.reply(401, {"www-authenticate": offer})
        elif camera.answer:
            camera.answer(self)
        else:
            self.reply(200, {}, retaken(camera.picture, seed=len(camera.authorizations)))

    def reply(self, status, headers, body=b""):
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def _is_right(self, offered):
        scheme, _, rest = offered.partition(" ")
        if scheme.lower() != self.server.scheme:
            return False
        if scheme == "Basic":
            return base64.b64decode(rest).decode() == f"{USER}:{PASSWORD}"
        said = parse_keqv_list(parse_http_list(rest))
        secret, target = _md5(USER, "cab", PASSWORD), _md5("GET", self.path)
        return said["response"] == _md5(secret, "n0", said["nc"], said["cnonce"], "auth", target)


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def write_video(path, scenes, rate=RATE, noise=1.5, **options):
    """`scenes` are pictures, each with its seconds."""
    height, width = scenes[0][0].shape[:2]
    grains = np.random.default_rng(0).normal(0, noise, (7, height, width, 1)).astype(np.float32)
    options = {"preset": "ultrafast", "g": str(rate), "crf": "22", "threads": "1"} | options
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", rate, options, width=width, height=height)
        number = 0
        for picture, seconds in scenes:
            count = round(seconds * rate)
            grainy = [(picture + grain).clip(0, 255).astype(np.uint8) for grain in grains[:count]]
            frames = [
                av.VideoFrame.from_ndarray(each).reformat(format="yuv420p") for each in grainy
            ]
            for index in range(count):
                frame = frames[index % len(frames)]
                frame.pts, frame.time_base = number, Fraction(1, rate)
                video.mux(stream.encode(frame))
                number += 1
        video.mux(stream.encode())
    return path


class RtspServer:
    """mediamtx, with one path that asks for a password."""

    def __init__(self, folder: Path, pem_file=None):
        port, tls_port = free_ports(2)
        self.tls_url = f"rtsps://{LOGIN}@localhost:{tls_port}/cabin"
        self.url = f"rtsp://{LOGIN}@127.0.0.1:{port}/cabin"
        self._settings, self._log = folder / "mediamtx.yml", folder / "mediamtx.log"
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "readTimeout": "10m",
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"cabin": {}},
        }
        if pem_file:
            settings |= dict.fromkeys(("rtspServerKey", "rtspServerCert"), str(pem_file))
            settings |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{tls_port}"}
        self._settings.write_text(json.dumps(settings))
        self._closed = threading.Event()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self.kill()

    def start(self):
        with self._log.open("w") as log:
            command = [tool("mediamtx"), self._settings]
            self.process = subprocess.Popen(command, stdout=log, cwd=self._log.parent)
        until(lambda: "[RTSP]" in self._log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self._log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def readers(self):
        """How many have connected since it was started."""
        return self._log.read_text().count("is reading from")

    def is_ahead(self):
        """Whether it has had to drop frames for a reader."""
        return "too slow" in self._log.read_text()

    def play(self, video, start=0, end=np.inf, readers=0):
        """Sends that part in real time, once so many are reading. It must start on a key frame."""
        options = {"rtsp_transport": "tcp"}
        with av.open(str(video)) as source, av.open(self.url, "w", "rtsp", options) as sink:
            stream = sink.add_stream_from_template(source.streams.video[0])
            sink.start_encoding()
            until(lambda: self.readers() >= readers)
            due_time = time.monotonic()
            for packet in source.demux(video=0):
                if packet.dts is not None and start <= packet.dts * packet.time_base < end:
                    # After a hiccup it goes on from there, rather than rush through a scene.
                    due_time = max(due_time, time.monotonic() - 0.2)
                    due_time += float(packet.duration * packet.time_base)
                    packet.stream = stream
                    sink.mux(packet)
                    if self._closed.wait(due_time - time.monotonic()):
                        return

    def play_aside(self, video):
        def play():
            # The test may kill the server.
            with suppress(av.FFmpegError):
                self.play(video)

        threading.Thread(target=play, daemon=True).start()
        until(lambda: "is publishing" in self._log.read_text())
