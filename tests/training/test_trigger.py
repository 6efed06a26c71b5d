import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from typer.testing import CliRunner

from leftbehind.cli.app import app
from leftbehind.cli.errors import UsageError
from leftbehind.cli.training_trigger import TriggerOptions, starting_point
from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, TRIGGER_BACKBONES, Backbone, Network
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.training.class_folders import find_classes
from leftbehind.training.materials import Cabin, Materials, read_classes
from leftbehind.training.plan import Origin
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.frames import NOBODY, SOMEBODY, frames
from tests.support.cli import invoked, leftbehind

NO_OPTIONS = TriggerOptions(None, None, None, None)


def write_classes(folder, seed=0):
    """Plain ground, and the same with a chequered disc on it."""
    dice = Dice(seed)
    chequers = (np.indices((96, 96)) // 6).sum(0) % 2 * 255
    for number in range(12):
        picture = np.full((96, 96, 3), dice.colour(), np.uint8)
        if number % 2:
            centre = dice.randint(38, 58), dice.randint(38, 58)
            disc = cv2.circle(np.zeros((96, 96), np.uint8), centre, 36, 1, cv2.FILLED) > 0
            picture[disc] = chequers[disc, None]
        path = folder / ("Ground", "Disc")[number % 2] / f"{number}.{dice.choice(['png', 'JPG'])}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(path)
    return folder


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("classes"))


@pytest.fixture(scope="module")
def staged(classes, materials_folder):
    return read_classes(*find_classes(classes, "disc"), materials_folder)


def test_any_two_classes_are_learnt_and_scored(classes, tmp_path):
    out, curve = tmp_path / "discs", tmp_path / "plots/roc.png"
    options = "--design", "trigger", "--positive", "disc", "--examples", 240
    invoked("train", classes, "--out", out, *options)
    assert {file.name for file in out.iterdir()} == {"trigger.onnx", "trigger.safetensors", "logs"}

    unseen = write_classes(tmp_path / "unseen", seed=1)
    figures = json.loads(invoked("eval", unseen, "--model", out, "--json", "--curve", curve))
    assert (figures["positive"], figures["frames"]) == ("disc", 12)
    assert figures["auc"] >= 90
    assert Image.open(curve).format == "PNG"


def test_eval_prints_tables_and_notes_a_class_that_the_model_never_learnt(classes):
    done = leftbehind("eval", classes, "--model", "trigger", "--positive", "disc")
    assert "CALLED DISC" in done.stdout
    assert "trained to catch 'occupied'" in done.stderr


def test_a_staged_frame_is_occupied_only_if_someone_shows_outside_its_zones(staged):
    made = frames(staged, 200, Dice(0))
    shares = {side: [f.passenger.mean() for f in made if f.label == side] for side in (0, 1)}
    assert min(map(len, shares.values())) > 50
    assert max(shares[0]) <= NOBODY
    # A few are photos of the positive class as they came, with no outline.
    assert np.mean(np.array(shares[1]) >= SOMEBODY) > 0.85
    assert not any((frame.passenger & frame.zones).any() for frame in made)
    assert {int(frame.label) for frame in made if frame.zones.any()} >= {0, 1}


def test_a_centred_trigger_s_negatives_show_the_positive_class_at_their_edges_only():
    black, white = (np.full((96, 96, 3), level, np.uint8) for level in (0, 255))
    plain = Materials([Cabin(black, black[..., 0])], [], [], [], [], [], [white])

    def whiteness(materials):
        negatives = [frame.picture for frame in frames(materials, 100, Dice(0)) if not frame.label]
        return np.mean(negatives, (0, 3)) / 255

    assert whiteness(plain)[:8].mean() < 0.05
    centred = whiteness(replace(plain, centred=True))
    assert centred[44:52, 44:52].mean() < 0.1 < centred[:8].mean()


@pytest.mark.parametrize("backbone", TRIGGER_BACKBONES)
def test_the_weights_keep_their_spec_and_a_costlier_miss_raises_the_odds(backbone, tmp_path):
    spec = TriggerSpec(backbone, "shut", "open", 96 * 96, miss_cost=3)
    registry.save_weights(FrameNetwork(spec), Network.TRIGGER, tmp_path)
    module = registry.load(Network.TRIGGER, tmp_path)
    assert module.spec == spec
    frame = torch.zeros(1, 96, 96, 3, dtype=torch.uint8)
    (leaning,) = module(frame)
    module.spec = replace(spec, miss_cost=1)
    assert (leaning - module(frame)[0]).exp().item() == pytest.approx(3, rel=0.001)


def test_fine_tuning_keeps_a_trigger_whole_only_for_the_class_that_it_knows():
    base = registry.load(Network.TRIGGER, SHIPPED)
    shipped = base.spec
    same, origin = starting_point(TriggerSpec(), NO_OPTIONS, base, Origin.MODEL)
    assert (same.head, same.spec, origin) == (base.head, shipped, Origin.MODEL)

    other, origin = starting_point(TriggerSpec(positive="van"), NO_OPTIONS, base, Origin.MODEL)
    assert (other.encoder, other.spec.miss_cost, origin) == (base.encoder, 1, Origin.IMAGENET)
    assert other.head is not base.head

    resnet = replace(NO_OPTIONS, backbone=Backbone.RESNET_18)
    with pytest.raises(UsageError, match="is a mobilenetv3"):
        starting_point(TriggerSpec(), resnet, base, Origin.MODEL)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train --design trigger", "say which class"),
        ("train --design trigger --positive disc --props .", "must hold cut-outs"),
        ("train --design trigger --only yolo", "--only needs a design that compares"),
        ("train --design trigger --start-from default", "not a model of the design"),
        ("train --backbone resnet18", "takes no other encoder"),
        ("train --centred", "needs --design trigger"),
        ("train --design trigger --backbone resnet50", "does not fit"),
        ("eval --model trigger --rides 5", "--rides is not for a trigger"),
        ("eval --positive disc", "needs a trigger"),
    ],
)
def test_what_cannot_be_done_is_explained(classes, tmp_path, monkeypatch, command, cause):
    monkeypatch.chdir(tmp_path)
    name, *options = command.split()
    out = ["--out", "out"] if name == "train" else []
    with pytest.raises(UsageError, match=cause):
        CliRunner().invoke(app, [name, str(classes), *options, *out], catch_exceptions=False)
    assert not (tmp_path / "out").exists()


def test_a_damaged_photo_is_named(tmp_path):
    (write_classes(tmp_path) / "Disc/broken.jpg").write_bytes(b"not a photo")
    done = leftbehind("eval", tmp_path, "--model", "trigger", "--positive", "disc")
    assert done.returncode == 2
    assert "broken.jpg" in done.stderr
