import json

import pytest
import torch

from leftbehind.cli.training import Start
from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, Design, Network, training_note
from leftbehind.training.batches import Examples
from leftbehind.training.materials import read_materials
from leftbehind.training.recipes import RECIPES
from tests.support.cabins import PICTURES
from tests.support.cli import leftbehind
from tests.support.materials import write_labelled


@pytest.mark.parametrize("network", Design.DEFAULT.networks)
def test_each_network_learns_from_its_recipe(materials_folder, network):
    recipe = RECIPES[network]
    batch = next(iter(Examples(read_materials(materials_folder), recipe.composer, 4, seed=3)))
    torch.manual_seed(0)
    module = registry.build(network)
    optimiser = torch.optim.AdamW(module.parameters(), 2e-3)
    losses = []
    for _ in range(20):
        torch.manual_seed(0)
        losses.append(sum(recipe.losses(module, batch).values()))
        optimiser.zero_grad()
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.85 * losses[0]


def compared_with(model):
    photos = PICTURES / "bag/before.jpg", PICTURES / "bag/after.jpg"
    return json.loads(leftbehind("compare", *photos, "--json", "--model", model).stdout)


def changed(out):
    networks = Design.DEFAULT.networks
    return {n for n in networks if n.weights(out).read_bytes() != n.weights(SHIPPED).read_bytes()}


def test_photos_of_empty_cabins_alone_fine_tune_a_model(materials_folder, tmp_path):
    out = tmp_path / "mine"
    command = "train", materials_folder / "cabins", "--out", out, "--minutes", 0.05
    assert leftbehind(*command).returncode == 0

    assert changed(out) == {Network.FIRST_LOOK, Network.SECOND_LOOK}
    result = compared_with(out)
    assert (result["model"][:5], result["verdict"]) == ("mine@", "items")

    again = leftbehind(*command)
    assert again.returncode == 2
    assert "already holds" in again.stderr


def test_labelled_pairs_alone_fine_tune_one_network(tmp_path):
    pairs, out = write_labelled(tmp_path / "pairs"), tmp_path / "mine"
    done = leftbehind("train", pairs, "--out", out, "--minutes", 0.02, "--only", "Second-Look")
    assert done.returncode == 0, done.stderr
    assert changed(out) == {Network.SECOND_LOOK}


def test_the_thesis_s_network_runs_but_is_held_back_until_it_sees_items(materials_folder, tmp_path):
    options = "--design", "siamese-diff", "--start-from", "scratch", "--minutes", 0.01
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
    ],
)
def test_train_explains_what_it_cannot_do(tmp_path, options, cause):
    done = leftbehind("train", tmp_path, "--out", tmp_path / "out", *options)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()
