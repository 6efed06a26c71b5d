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
from leftbehind.inference.torchserve import through_torchserve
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
        settings = {"torchserve_url": server.url, "inference_key": server.key}

    run = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("contract.py")],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert run.returncode == 0, run.stderr


async def test_a_wrong_key_or_model_is_an_outage_and_no_pair_s_fault(torchserve):
    for url, key in ((torchserve.url, "wrong"), (f"{torchserve.url}-2", torchserve.key)):
        async with through_torchserve(url, key) as call:
            with pytest.raises(OutageError, match="TorchServe answered 4"):
                await Replicas(call).check()


def test_torchserve_explains_a_body_of_another_kind(torchserve):
    headers = {"authorization": f"Bearer {torchserve.key}"}

    reply = httpx.post(torchserve.url, json={"a": 1}, headers=headers, trust_env=False)

    assert reply.status_code == 422
    assert "FindChangesRequest" in reply.text
