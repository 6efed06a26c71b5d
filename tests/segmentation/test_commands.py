"""One segmenter, trained by two workers that are killed on the way, and then put to use."""

import json
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from leftbehind.cli.errors import UsageError
from leftbehind.models import registry
from leftbehind.models.catalogue import Network
from tests.support.cli import invoked
from tests.support.pictures import COLOURS, NAMES, scene, write_pictures
from tests.support.waiting import until

EXAMPLES, BATCH, WORKERS = 480, 4, 2


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    classes = [
        f"{name} #{bytes(colour).hex()}" for name, colour in zip(NAMES, COLOURS, strict=True)
    ]
    for split, seeds in (("train", range(12)), ("val", [20]), ("test", [30, 31, 32])):
        write_pictures(folder / split, seeds, classes)
    return folder


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    """The model's folder, and what the run that went on after the kill printed."""
    out = tmp_path_factory.mktemp("model")
    command = [
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", WORKERS),
        *("--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"),
        *("-m", "leftbehind", "train", data, "--out", out, "--design", "fcn-8s"),
        *("--backbone", "resnet18", "--start-from", "scratch", "--examples", EXAMPLES),
        *("--batch-size", BATCH, "--save-every", 0),
    ]
    options = {"args": list(map(str, command)), "env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}}
    with psutil.Popen(options["args"], env=options["env"]) as first:
        try:
            until(lambda: (out / "checkpoints/fcn-8s.checkpoint").exists() or first.poll())
        finally:
            for process in [first, *first.children(recursive=True)]:
                process.kill()
    with pytest.raises(UsageError, match="not fully trained"):
        invoked("eval", data, "--model", out)
    second = subprocess.run(**options, capture_output=True, text=True, timeout=400)
    assert second.returncode == 0, second.stderr
    return out, second


@pytest.fixture(scope="module")
def model(trained):
    return trained[0]


@pytest.fixture
def photo(tmp_path):
    Image.fromarray(scene(40)[0]).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def test_two_workers_go_on_from_their_checkpoint_and_log_one_run(trained):
    out, second = trained
    assert "Going on from the checkpoints" in second.stderr
    assert second.stdout.count("Trained.") == 1
    assert {path.name for path in out.iterdir()} == {
        "fcn-8s.onnx",
        "fcn-8s.safetensors",
        "logs",
    }

    second_log = EventAccumulator(str(max(out.glob("logs/*/*")))).Reload()
    after = [event.step for event in second_log.Scalars("training/total")]
    assert after[0] >= 2 * 20 * BATCH * WORKERS
    assert after[-1] == EXAMPLES
    assert second_log.Scalars("validation/total")[-1].step == EXAMPLES


def test_eval_scores_the_test_split_and_shows_the_worst(model, data, tmp_path):
    figures = json.loads(
        invoked("eval", data, "--model", model, "--json", "--gallery", tmp_path / "w.jpg")
    )

    assert figures["pictures"] == 3
    assert 70 < figures["miou"] < figures["dice"] < 100
    truths = np.stack([scene(seed)[1] for seed in (30, 31, 32)])
    assert np.sum(figures["confusion"], axis=1).tolist() == np.bincount(truths.ravel()).tolist()
    assert Image.open(tmp_path / "w.jpg").height == 2 * 240
    assert "1 Disc" in invoked("eval", data, "--model", model)


def test_eval_merges_and_ignores_in_labels_and_answers_alike(model, data):
    merged = json.loads(
        invoked("eval", data, "--model", model, "--json", "--merge", "Shape = disc; BAR")
    )
    ignored = json.loads(invoked("eval", data, "--model", model, "--json", "--ignore", "ground"))
    assert list(merged["classes"]) == ["Ground", "Shape"]
    assert np.sum(merged["confusion"][1]) == np.sum(ignored["confusion"])
    assert ignored["pixel_accuracy"] > 95


def test_segment_writes_an_overlay_with_a_legend_and_exact_labels(model, photo, tmp_path):
    options = "--overlay", tmp_path / "o.png", "--mask", tmp_path / "m.png", "--json"
    result = json.loads(invoked("segment", photo, "--model", model, *options))

    truth, mask = scene(40)[1], Image.open(tmp_path / "m.png")
    assert (np.asarray(mask) == truth).mean() > 0.88
    assert np.array_equal(np.asarray(mask.convert("RGB")), COLOURS[np.asarray(mask)])
    for each in result["classes"]:
        assert each["name"] == NAMES[each["label"]]
        assert each["percent"] == pytest.approx(
            100 * (np.asarray(mask) == each["label"]).mean(), abs=0.01
        )
    legend = np.asarray(Image.open(tmp_path / "o.png"))[:, 96:]
    assert all((legend == colour).all(axis=2).sum() > 50 for colour in COLOURS)


def test_with_no_output_named_the_overlay_goes_into_this_folder(model, photo, monkeypatch):
    monkeypatch.chdir(photo.parent)
    assert "Disc" in invoked("segment", photo.name, "--model", model)
    assert Image.open("photo-segmented.png").width > 96


def labels_of(picture, model, folder, *options):
    Image.fromarray(picture).save(folder / "p.png")
    invoked("segment", folder / "p.png", "--model", model, "--mask", folder / "m.png", *options)
    return np.asarray(Image.open(folder / "m.png"))


def test_a_large_photo_is_shrunk_as_in_training_and_labelled_at_its_own_size(model, tmp_path):
    picture, truth = (each.repeat(9, 0).repeat(9, 1) for each in scene(40))
    assert (labels_of(picture, model, tmp_path) == truth).mean() > 0.88


def test_tiles_give_nearly_what_the_whole_picture_does(model, tmp_path):
    picture = np.tile(scene(40)[0], (3, 6, 1))
    whole, tiled = (
        labels_of(picture, model, tmp_path, "--size", 576, "--tile", t) for t in (576, 384)
    )
    assert 0.9 < (whole == tiled).mean() < 1


def test_stitching_and_a_guide_keep_the_labels_right(model, tmp_path):
    picture, truth = scene(40)
    options = "--stitch", 2, "--detector", "yolo", "--among", "disc,bar"
    assert (labels_of(picture, model, tmp_path, *options) == truth).mean() > 0.88


def test_a_segmenter_is_fine_tuned_to_other_classes_and_remembers_the_merge(
    model, data, tmp_path, monkeypatch
):
    monkeypatch.setattr("leftbehind.cli.training_run.export", lambda *_: None)
    options = "--examples", 2, "--merge", "shape=disc,bar", "--learning-rate", 1e-9
    invoked("train", data, "--start-from", model, "--out", tmp_path, *options)
    old, new = (registry.load(Network.FCN_8S, folder) for folder in (model, tmp_path))
    assert new.spec.legend.names == ("Ground", "shape")
    assert new.spec.regrouped == {"disc": "shape", "bar": "shape"}
    assert (new.head[0][0].weight - old.head[0][0].weight).abs().max() < 0.002


def test_export_writes_one_whole_graph(model, tmp_path):
    assert invoked("export", "--model", model, "--out", tmp_path).split() == [
        str(tmp_path / "fcn-8s.onnx")
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "default"], "compares pairs, but this needs a model that labels"),
        (["--model", "pspnet"], "comes untrained: run `leftbehind train DATA --design pspnet"),
        (["--model", "nowhere"], "no model 'nowhere'"),
        (["--ignore", "dsic"], "no class 'dsic' among Ground, Disc, Bar"),
        (["--ignore", "disc,bar"], "at least two classes"),
        (["--merge", "disc,bar"], "takes NAME=A,B"),
        (["--merge", "x=disc", "--ignore", "Disc"], "twice"),
        (["--stitch", 3], "stride of 8"),
        (["--among", "disc,bar"], "go together"),
        (["--among", "disc", "--detector", "yolo"], "two classes or more"),
        (["--mask", "labels.jpg"], "must be a .png"),
        (["--overlay", "photo.png"], "must be different files"),
    ],
)
def test_what_segment_cannot_do_is_explained(model, photo, monkeypatch, options, cause):
    monkeypatch.chdir(photo.parent)
    with pytest.raises(UsageError, match=cause):
        invoked("segment", photo, "--model", model, *options)
    assert list(photo.parent.iterdir()) == [photo]
