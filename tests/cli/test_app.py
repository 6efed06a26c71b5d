import subprocess
import sys

import pytest

from tests.support.up import leftbehind

NEURAL = {"torch", "onnxruntime", "ray"}


def modules_loaded_by(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_needs_no_heavy_import():
    heavy = NEURAL | {"numpy", "cv2", "grpc", "redis", "pydantic", "google.protobuf"}

    assert not heavy & modules_loaded_by("import leftbehind.cli.app")


@pytest.mark.parametrize("service", ["capture", "preprocess", "watershed", "notifier"])
def test_a_service_without_a_model_loads_no_neural_runtime(service):
    assert not NEURAL & modules_loaded_by(f"import leftbehind.{service}.service")


@pytest.mark.parametrize("command", [["up"], ["serve", "capture"]])
def test_an_unknown_setting_is_one_line(command):
    run = leftbehind(*command, web_hook_url="x")

    assert (run.returncode, run.stderr) == (
        2,
        "error: LEFTBEHIND_WEB_HOOK_URL: there is no such setting; did you mean webhook_url?\n",
    )
