import json
import signal
import ssl
import threading
import time

import av
import cv2
import numpy as np
import pytest
import trustme

from leftbehind.cameras import video, web
from leftbehind.cameras.addresses import CameraError
from leftbehind.cameras.feeds import frames_of, open_feed
from leftbehind.cameras.pulling import pull
from leftbehind.vision.photos import decode, shrink
from tests.support.cabins import pixels, retaken
from tests.support.cameras import LOGIN, RtspServer, SnapshotCamera, write_video
from tests.support.cli import leftbehind
from tests.support.waiting import until

CABIN = shrink(pixels("bag", "before"), 640)
SOFT = cv2.GaussianBlur(CABIN, (0, 0), 5)


def pulled(source):
    return decode(pull(source, lambda _: 0, ()).frame.photo())


def gap(one, other):
    return np.abs(one.astype(int) - other).mean()


@pytest.mark.parametrize("scheme", ["basic", "digest"])
def test_a_snapshot_is_pulled_with_the_login_that_the_camera_asks_for(scheme):
    with SnapshotCamera(CABIN, scheme) as camera:
        assert gap(pulled(camera.url), CABIN) < 3
        with pytest.raises(CameraError, match="refused the user name or password"):
            pulled(camera.url.replace("s3cret", "wrong"))

    assert {each.partition(" ")[0].lower() for each in camera.authorizations} == {"", scheme}


def test_the_photo_is_a_sharp_one_from_after_the_exposure_has_settled(monkeypatch):
    monkeypatch.setattr("leftbehind.cameras.pulling._MOST_SECONDS", 600)
    pictures = iter([CABIN // 4, CABIN // 2, SOFT, CABIN])
    with SnapshotCamera(CABIN) as camera:
        camera.answer = lambda call: call.reply(200, {}, retaken(next(pictures, CABIN)))

        assert gap(pulled(camera.url), CABIN) < 3


@pytest.mark.parametrize("boundary", ["frame", '"--frame"'])
def test_an_http_stream_of_jpegs_is_read(boundary):
    def stream(call):
        call.reply(200, {"content-type": f"multipart/x-mixed-replace;boundary={boundary}"})
        for seed in range(1000):
            head = b"--frame\r\nContent-Type: image/jpeg\r\n\r\n"
            call.wfile.write(head + retaken(CABIN, seed=seed) + b"\r\n")

    with SnapshotCamera(CABIN) as camera:
        camera.answer = stream

        assert gap(pulled(camera.url), CABIN) < 3


def endless(call):
    call.reply(200, {})
    while True:
        call.wfile.write(bytes(2**20))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda call: call.reply(200, {}, b"<html>Log in</html>"), "no usable picture"),
        (lambda call: call.reply(200, {}, retaken(CABIN)[:9000]), "cut short"),
        (lambda call: call.reply(302, {"location": "/elsewhere"}), "status 302"),
        (lambda call: time.sleep(3), "sent nothing"),
        (endless, "without end"),
    ],
)
def test_an_answer_that_is_no_picture_is_explained(answer, cause, monkeypatch):
    if cause == "sent nothing":
        monkeypatch.setattr(web, "SILENCE_SECONDS", 0.2)
    with SnapshotCamera(CABIN) as camera:
        camera.answer = answer
        with pytest.raises(CameraError, match=cause):
            pulled(camera.url)


@pytest.fixture(scope="module")
def still_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "still.mp4", [(shrink(CABIN, 320), 200)])


def test_a_stream_is_pulled_and_no_failure_names_its_password(still_video, tmp_path):
    with RtspServer(tmp_path) as server:
        with pytest.raises(CameraError, match="no stream at that path") as unpublished:
            pulled(server.url)
        server.play_aside(still_video)
        assert gap(pulled(server.url), shrink(CABIN, 320)) < 5
        with pytest.raises(CameraError, match="refused the user name") as refused:
            pulled(server.url.replace("s3cret", "s3cret2"))
    with pytest.raises(CameraError, match="connection refused") as gone:
        pulled(server.url)

    assert "s3cret" not in repr([each.value for each in (unpublished, refused, gone)])


def test_a_stream_that_stalls_with_no_error_is_noticed_and_taken_up_again(
    still_video, tmp_path, monkeypatch
):
    monkeypatch.setattr(video, "SILENCE_SECONDS", 1.5)
    with RtspServer(tmp_path) as server:
        server.play_aside(still_video)
        feed = open_feed(server.url)
        until(lambda: feed.take(0))

        server.process.send_signal(signal.SIGSTOP)
        until(lambda: "sent nothing" in feed.problem)
        feed.take(0)
        server.process.send_signal(signal.SIGCONT)

        until(lambda: feed.take(0) and not feed.problem)
        feed.close()
    until(lambda: not any("_read" in thread.name for thread in threading.enumerate()))


def test_a_cameras_certificate_must_be_from_a_trusted_authority(still_video, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (certificate := authority.issue_cert("localhost")).configure_cert(tls)
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "camera.pem")
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")

    def is_read(url):
        picture = f"--picture={tmp_path / 'seen.jpg'}"
        return leftbehind("camera", "check", url, "--seconds=0.5", picture).returncode != 2

    with (
        RtspServer(tmp_path, tmp_path / "camera.pem") as server,
        SnapshotCamera(CABIN, tls=tls) as camera,
    ):
        server.play_aside(still_video)
        assert not any(map(is_read, (server.tls_url, camera.url)))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert all(map(is_read, (server.tls_url, camera.url)))


def test_frames_that_depend_on_a_damaged_one_are_left_out(tmp_path):
    whole = write_video(tmp_path / "whole.h264", [(CABIN, 3)], noise=6)
    with av.open(str(whole)) as source:
        packets = [bytes(packet) for packet in source.demux() if packet.size]
    packets[13] = packets[13][: len(packets[13]) // 2]
    (damaged := tmp_path / "damaged.h264").write_bytes(b"".join(packets))

    assert len(list(frames_of(whole))) == 30
    assert len(list(frames_of(damaged))) == 13 + 10


def test_a_video_that_is_stored_sideways_is_turned_upright(tmp_path):
    stored = write_video(tmp_path / "stored.mp4", [(np.rot90(CABIN, -1), 1)])
    with av.open(str(stored)) as source, av.open(str(tmp_path / "turned.mp4"), "w") as turned:
        stream = turned.add_stream_from_template(source.streams.video[0])
        stream.set_display_rotation(90)
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            turned.mux(packet)

    assert gap(pulled(tmp_path / "turned.mp4"), CABIN) < 5


@pytest.mark.parametrize(
    ("picture", "noise", "advice"),
    [
        (CABIN, 2, None),
        (SOFT, 2, "blurred"),
        (CABIN // 12, 1, "too dark"),
        (cv2.convertScaleAbs(CABIN, alpha=4), 2, "blown out"),
        (CABIN, 14, "noisy"),
    ],
)
def test_camera_check_measures_a_camera_and_says_what_to_put_right(
    picture, noise, advice, tmp_path
):
    source = write_video(tmp_path / "camera.mkv", [(picture, 1)], rate=15, noise=noise, crf="4")

    done = leftbehind("camera", "check", source, "--json", "--picture", tmp_path / "seen.png")

    report = json.loads(done.stdout)
    assert done.returncode == (1 if advice else 0)
    assert [advice in each for each in report["advice"]] == ([True] if advice else [])
    assert report["frame_rate"] == pytest.approx(15, abs=0.1)
    assert decode((tmp_path / "seen.png").read_bytes()).shape == CABIN.shape
    if advice in (None, "noisy"):
        assert report["noise"] == pytest.approx(noise, rel=0.25)


def test_camera_check_takes_a_login_from_a_variable_and_prints_none(tmp_path, monkeypatch):
    with SnapshotCamera(CABIN) as camera:
        url, picture = camera.url.replace(f"{LOGIN}@", ""), f"--picture={tmp_path / 'seen.jpg'}"
        monkeypatch.setenv("LEFTBEHIND_CAMERA_LOGIN", "admin:s3cret#p@ss")
        fit = leftbehind("camera", "check", url, "--seconds=0.5", picture)
        wrong = leftbehind("camera", "check", camera.url.replace("s3cret", "s3cret2"), picture)

    assert "sees nobody" in fit.stdout
    assert (wrong.returncode, "s3cret" in wrong.stderr) == (2, False)


@pytest.mark.parametrize("size", [(32, 24), (1920, 160)])
def test_a_video_of_an_odd_size_and_a_damaged_spool_stop_nothing(size, tmp_path, monkeypatch):
    source = write_video(tmp_path / "odd.mp4", [(cv2.resize(CABIN, size), 0.5)])
    (tmp_path / "cab.sqlite").write_bytes(b"damaged" * 1000)
    monkeypatch.setenv("LEFTBEHIND_API_KEY", "key")
    nowhere = f"--server=unix://{tmp_path}/nothing"

    done = leftbehind("watch", source, "--vehicle=cab", f"--spool={tmp_path}", nowhere)

    assert done.returncode == 0
    assert "the spool is damaged" in done.stdout
    assert len(list(tmp_path.glob("cab.damaged-*"))) == 1
