import os
import signal
import socket

import pytest

from leftbehind.bench.processes import free_ports
from leftbehind.launcher.stack import _reserved_ports
from leftbehind.names import API_KEY_FILE
from leftbehind.runtime.http import listen
from leftbehind.runtime.settings import Settings
from leftbehind.v1.result_pb2 import VERDICT_ITEMS
from tests.support.cabins import pair_bytes
from tests.support.up import Up, is_running, leftbehind
from tests.support.waiting import until


def test_sigkill_leaves_no_process_and_loses_no_ride(tmp_path):
    before, after = pair_bytes("phone")
    with Up(tmp_path) as up:
        key = (up.data_dir / API_KEY_FILE).read_text().strip()
        assert key not in up.output.read_text()
        processes, scratch_dir = up.descendants(), up.scratch_dir
        # Frozen, so that the ride is still queued when everything dies.
        up.find("serve refine").suspend()
        with up.client(key) as client:
            client.open_ride("r", "cab-7", ["rear"])
            client.add_photo("r", "rear", "before", before)
            client.add_photo("r", "rear", "after", after)

        os.killpg(up.process.pid, signal.SIGKILL)

        until(lambda: not any(map(is_running, processes)))
        assert not scratch_dir.exists()

    with Up(tmp_path, reclaim_seconds=1) as up, up.client(key) as client:
        until(lambda: client.get_ride("r").revision)
        assert client.get_ride("r").verdict == VERDICT_ITEMS


def test_capture_comes_back_on_the_free_ports_that_it_first_took(tmp_path):
    with Up(tmp_path, "--port=0", "--http-port=0") as up:
        ready_file = up.scratch_dir / "capture.json"
        addresses = ready_file.read_text()
        ready_file.unlink()

        up.find("serve capture").kill()

        until(ready_file.exists)
        assert ready_file.read_text() == addresses


def test_ctrl_c_while_ray_starts_leaves_no_process(tmp_path):
    up = Up(tmp_path)
    try:
        until(lambda: up.find("gcs_server"))
        processes = up.descendants()

        assert up.press_ctrl_c() == 0
    finally:
        up.process.kill()

    assert not any(map(is_running, processes))
    assert "Traceback" not in up.output.read_text()


def test_a_service_that_cannot_start_ends_up_with_its_reason(tmp_path):
    run = leftbehind("up", port=0, http_port=0, data_dir=tmp_path, model="no-such-model")

    assert run.returncode == 2
    assert "no model 'no-such-model'" in run.stderr
    assert "outage" not in run.stderr
    assert "Traceback" not in run.stderr


def test_a_named_port_is_kept_from_others_but_not_from_its_service():
    (port,) = free_ports(1)

    with _reserved_ports(Settings(port=port)):
        with socket.socket() as other, pytest.raises(OSError, match="in use"):
            other.bind(("127.0.0.1", port))
        listen("127.0.0.1", port).close()


def test_a_missing_redis_server_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    run = leftbehind("up", data_dir=tmp_path)

    assert run.returncode == 2
    assert "redis-server 7 or newer is not on the PATH" in run.stderr


def test_a_data_folder_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "file").touch()

    run = leftbehind("up", "--data-dir", tmp_path / "file")

    assert (run.returncode, run.stderr) == (2, f"error: cannot use {tmp_path}/file: File exists\n")
