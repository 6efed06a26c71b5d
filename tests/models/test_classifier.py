import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, Network, model_folder, training_note
from leftbehind.models.classifier import THRESHOLD, FrameClassifier
from leftbehind.models.errors import ModelError
from leftbehind.vision.photos import resize, shrink
from leftbehind.vision.types import Size
from leftbehind.vision.zones import blanked
from tests.support.cabins import pixels

SCENES = ["bag", "phone", "sun-moved", "wallet-and-keys"]
DRIVER_S_SEAT = np.array([[0, 0.1], [0.35, 0.15], [0.4, 1], [0, 1]])


@pytest.fixture(scope="module")
def trigger():
    return FrameClassifier()


@pytest.fixture
def copied(tmp_path):
    for path in (Network.TRIGGER.weights(SHIPPED), Network.TRIGGER.graph(SHIPPED)):
        shutil.copy(path, tmp_path)
    return tmp_path


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("zones", [[], [DRIVER_S_SEAT]])
def test_a_cabin_is_empty_whatever_was_left_in_it(trigger, scene, zones):
    for side in ("before", "after"):
        assert trigger.chance(blanked(shrink(pixels(scene, side), 320), zones)) < THRESHOLD


@pytest.mark.parametrize("size", [Size(1, 1), Size(2000, 33), Size(90, 640), Size(1920, 1080)])
def test_any_size_of_picture_gets_a_chance(trigger, size):
    assert 0 <= trigger.chance(resize(pixels("bag"), size)) <= 1


@pytest.mark.parametrize("size", [Size(224, 160), Size(160, 256)])
def test_the_shipped_graph_agrees_with_pytorch(trigger, size):
    picture = resize(pixels("bag"), size)
    (logits,) = registry.load(Network.TRIGGER, SHIPPED)(torch.from_numpy(picture)[None])
    assert trigger.chance(picture) == pytest.approx(logits.sigmoid().item(), rel=0.01)


def test_threads_can_share_a_classifier(trigger):
    pictures = [
        resize(pixels(scene), Size(320, height)) for scene in SCENES for height in (180, 240)
    ]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trigger.chance, pictures)) == list(map(trigger.chance, pictures))


def test_classifying_needs_no_pytorch():
    code = (
        "import sys, leftbehind.cli.evaluating_trigger, leftbehind.models.classifier as c; "
        "c.FrameClassifier(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("model", ["default", "watershed", "no/such/folder"])
def test_other_models_are_not_triggers(model):
    with pytest.raises(ModelError, match=r"model.* that sorts single frames"):
        FrameClassifier(model)


def test_a_trigger_compares_no_pairs(copied):
    for model in ("trigger", str(copied)):
        with pytest.raises(ModelError, match="needs a model that compares pairs"):
            model_folder(model)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: training_note(folder).touch(), "not fully trained"),
        (lambda folder: Network.TRIGGER.graph(folder).unlink(), "lacks trigger.onnx"),
        (lambda folder: Network.TRIGGER.weights(folder).write_bytes(b"cut"), "cannot be loaded"),
    ],
)
def test_a_spoilt_trigger_is_refused(copied, spoil, cause):
    spoil(copied)
    with pytest.raises(ModelError, match=cause):
        FrameClassifier(str(copied))
