import shutil

import numpy as np
import onnxruntime
import pytest

from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Size
from tests.support.cabins import pixels
from tests.support.up import leftbehind


def test_each_onnx_file_stands_alone_and_users_settings_outlive_a_new_export(tmp_path):
    (tmp_path / "config.properties").write_text("mine")

    run = leftbehind("export", "--out", tmp_path)

    graphs = {"first-look.onnx", "second-look.onnx", "yolo.onnx", "recogniser.onnx"}
    assert {line.rpartition("/")[2] for line in run.stdout.split()} == {*graphs, "leftbehind.mar"}
    assert (tmp_path / "config.properties").read_text() == "mine"
    sessions = {
        name: onnxruntime.InferenceSession((tmp_path / name).read_bytes()) for name in graphs
    }
    before, after = (resize(pixels("bag", side), Size(256, 192)) for side in ("before", "after"))
    (found,) = sessions["first-look.onnx"].run(None, {"before": before[None], "after": after[None]})
    (expected,) = OnnxNetwork(Network.FIRST_LOOK.graph(SHIPPED), 1).run(before, after)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_trigger_has_only_onnx(tmp_path):
    assert leftbehind("export", "--model", "trigger", "--out", tmp_path).returncode == 0
    assert [file.name for file in tmp_path.iterdir()] == ["trigger.onnx"]


@pytest.mark.parametrize(
    ("model", "cause"),
    [("watershed", "no network"), ("nothing", "no model"), ("default", "would be overwritten")],
)
def test_what_cannot_be_exported_is_explained_and_nothing_is_written(model, cause, tmp_path):
    shutil.copy(Network.YOLO.weights(SHIPPED), tmp_path)

    run = leftbehind("export", "--model", model, "--out", tmp_path)

    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert cause in run.stderr
    assert len(list(tmp_path.iterdir())) == 1
