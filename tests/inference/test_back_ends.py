"""Real Ray Serve and real TorchServe, held to one contract."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import pytest

from leftbehind.bench.torchserve import running_torchserve
from leftbehind.inference.replicas import Replicas
from leftbehind.inference.torchserve import key_in, through_torchserve
from leftbehind.runtime.errors import OutageError
from tests.support.up import environment, leftbehind


@pytest.fixture(scope="module")
def torchserve():
    if not shutil.which("java"):
        pytest.skip("TorchServe needs Java")
    # Short, for its sockets' sake.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        assert leftbehind("export", "--format", "torchserve", "--out", folder).returncode == 0
        with running_torchserve(Path(folder)) as server:
            yield server


@pytest.mark.parametrize("back_end", ["onnx", "torch", "torchserve"])
def test_the_contract(back_end, request):
    settings = {"inference_runtime": back_end}
    if back_end == "torchserve":
        server = request.getfixturevalue("torchserve")
        settings = {"torchserve_url": server.url, "torchserve_key_file": server.key_file}

    run = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("contract.py")],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert run.returncode == 0, run.stderr


async def test_an_old_key_is_an_outage_that_ends_once_the_file_has_the_new(torchserve, tmp_path):
    (key_file := tmp_path / "keys").write_text('{"inference": {"key": "of its last start"}}')

    async with through_torchserve(torchserve.url, key_file) as call:
        replicas = Replicas(call)
        with pytest.raises(OutageError, match="TorchServe answered 4"):
            await replicas.check()
        shutil.copy(torchserve.key_file, key_file)
        await replicas.check()

    assert replicas.answering.is_set()


def test_torchserve_explains_a_body_of_another_kind(torchserve):
    headers = {"authorization": f"Bearer {key_in(torchserve.key_file)}"}

    reply = httpx.post(torchserve.url, json={"a": 1}, headers=headers, trust_env=False)

    assert reply.status_code == 422
    assert "FindChangesRequest" in reply.text
