import subprocess
import sys

import pytest

from leftbehind.inference.deployment import choose_runtime
from leftbehind.runtime.errors import SetupError
from tests.support.up import environment, leftbehind

# In a process of its own, because a private Ray cluster changes the environment for good.
BURST = """
import asyncio
from prometheus_client import REGISTRY
from leftbehind.inference.cluster import ray_cluster
from leftbehind.preprocess.stage import preprocess
from leftbehind.runtime.settings import load_settings
from leftbehind.vision.pair import PhotoPair
from leftbehind.watershed.stage import propose
from tests.support.cabins import pair_bytes

before, after = pair_bytes("phone")
photos = PhotoPair(before, after)
analysis = propose(preprocess(photos), photos)
settings = load_settings()
with ray_cluster(settings):
    from leftbehind.inference.deployment import deploy
    from leftbehind.inference.replicas import PairFailedError, Replicas

    replicas = Replicas(deploy(settings))

    async def burst():
        await replicas.check()
        afters = [b"not a photo" if number == 9 else after for number in range(24)]
        calls = [replicas.analyse(analysis, before, photo) for photo in afters]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert isinstance(outcomes.pop(9), PairFailedError)
        assert all(outcome.candidates for outcome in outcomes), outcomes
        at_most = lambda n: REGISTRY.get_sample_value("leftbehind_batch_size_bucket", {"le": n})
        assert at_most("8.0") < at_most("16.0") == 23

    asyncio.run(burst())
"""


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_a_burst_fills_batches_and_a_bad_pair_fails_alone(runtime, pytestconfig):
    run = subprocess.run(
        [sys.executable, "-c", BURST],
        cwd=pytestconfig.rootpath,
        env=environment(inference_runtime=runtime, batch_size=9),
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert run.returncode == 0, run.stderr


def test_a_model_that_the_replica_cannot_load_is_explained(tmp_path):
    run = leftbehind("serve", "inference", port=0, data_dir=tmp_path, model="no-such-model")

    assert run.returncode == 2
    assert "could not load the model: no model 'no-such-model'" in run.stderr
    assert run.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("wanted", "has_gpu", "has_torch", "chosen"),
    [
        ("auto", True, True, "torch"),
        ("auto", True, False, "onnx"),
        ("auto", False, True, "onnx"),
        ("onnx", True, True, "onnx"),
        ("torch", False, True, "torch"),
    ],
)
def test_a_gpu_picks_torch_unless_a_setting_says_otherwise(wanted, has_gpu, has_torch, chosen):
    assert choose_runtime(wanted, has_gpu, has_torch) == chosen


def test_forcing_torch_without_it_names_the_extra():
    with pytest.raises(SetupError, match="'gpu' extra"):
        choose_runtime("torch", has_gpu=True, has_torch=False)
