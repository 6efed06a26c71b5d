import json

import pytest

from leftbehind.cli.errors import UsageError
from leftbehind.cli.training_run import Start
from leftbehind.models.catalogue import DEFAULT, DESIGNS, SHIPPED, Network, training_note
from tests.support.cabins import PICTURES
from tests.support.cli import invoked, leftbehind
from tests.support.materials import write_labelled


def compared_with(model):
    photos = PICTURES / "bag/before.jpg", PICTURES / "bag/after.jpg"
    return json.loads(leftbehind("compare", *photos, "--json", "--model", model).stdout)


def changed(out):
    networks = DESIGNS[DEFAULT].networks
    return {n for n in networks if n.weights(out).read_bytes() != n.weights(SHIPPED).read_bytes()}


def test_photos_of_empty_cabins_alone_fine_tune_a_model(materials_folder, tmp_path):
    out = tmp_path / "mine"
    command = "train", materials_folder / "cabins", "--out", out, "--minutes", 0.05
    assert leftbehind(*command).returncode == 0

    assert changed(out) == {Network.FIRST_LOOK, Network.SECOND_LOOK}
    result = compared_with(out)
    assert (result["model"][:5], result["verdict"]) == ("mine@", "items")

    with pytest.raises(UsageError, match="already holds") as refusal:
        invoked(*command)
    assert refusal.value.exit_code == 2


def test_labelled_pairs_alone_fine_tune_one_network(tmp_path):
    pairs, out = write_labelled(tmp_path / "pairs"), tmp_path / "mine"
    invoked("train", pairs, "--out", out, "--minutes", 0.02, "--only", "Second-Look")
    assert changed(out) == {Network.SECOND_LOOK}


def test_the_thesis_s_network_runs_but_is_held_back_until_it_sees_items(materials_folder, tmp_path):
    options = (
        "--design",
        "siamese-diff",
        "--backbone",
        "resnet18",
        "--start-from",
        "scratch",
        "--examples",
        4,
    )
    done = leftbehind("train", materials_folder, "--out", tmp_path / "thesis", *options)
    assert done.returncode == 1
    assert "cannot be used yet" in done.stderr
    refused = leftbehind("eval", materials_folder, "--model", tmp_path / "thesis")
    assert "not fully trained" in refused.stderr

    assert Start.of(str(tmp_path / "thesis"), None).origin == "scratch"
    training_note(tmp_path / "thesis").unlink()
    assert compared_with(tmp_path / "thesis")["model"].startswith("thesis@")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "must hold photos of empty cabins"),
        (["--only", "siamese-diff"], "has no network 'siamese-diff'"),
        (["--only", "yolo", "--start-from", "scratch"], "other networks untrained"),
        (["--out", SHIPPED], "shipped weights"),
        (["--start-from", "default", "--design", "siamese-diff"], "not a model of the design"),
        (["--design", "unet"], "no design 'unet'"),
        (["--design", "SegNet"], "must be a COCO JSON file, or a folder with images/"),
        (["--design", "segnet", "--backbone", "resnet18"], "no other encoder"),
        (["--minutes", 1, "--examples", 1], "only one of"),
        (["--epochs", 1], "--epochs needs a design that labels single pictures"),
        (["--loss", "balanced"], "needs a design that labels"),
        (["--batch-size", 6], "multiple of 4"),
    ],
)
def test_train_explains_what_it_cannot_do(tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        invoked("train", tmp_path, "--out", tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
