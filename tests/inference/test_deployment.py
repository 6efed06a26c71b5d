import pytest

from leftbehind.inference.deployment import choose_runtime, gpu_share
from leftbehind.runtime.errors import SetupError
from tests.support.up import leftbehind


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


@pytest.mark.parametrize(
    ("replicas", "gpus", "share"), [(1, 1, 1), (2, 4, 1), (3, 1, 0.333), (5, 2, 0.333), (4, 0, 0)]
)
def test_every_replica_fits_on_the_gpus(replicas, gpus, share):
    assert gpu_share(replicas, gpus) == share
