import json

import pytest
import torch
from PIL import Image

from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.training.batches import Compositions
from leftbehind.training.materials import read_materials
from leftbehind.training.recipes import RECIPES
from tests.support.cabins import PICTURES
from tests.support.cli import leftbehind


@pytest.mark.parametrize("network", Network)
def test_each_network_learns_from_its_recipe(materials_folder, network):
    recipe = RECIPES[network]
    batch = next(iter(Compositions(read_materials(materials_folder), recipe.framing, 4, seed=3)))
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


def test_train_writes_a_model_that_compare_takes_and_will_not_overwrite_it(
    materials_folder, tmp_path
):
    out = tmp_path / "mine"
    command = "train", materials_folder, "--out", out, "--minutes", 0.02, "--only", "first-look"
    assert leftbehind(*command).returncode == 0

    trained, kept = Network.FIRST_LOOK, Network.SECOND_LOOK
    assert trained.weights(out).read_bytes() != trained.weights(SHIPPED).read_bytes()
    assert kept.weights(out).read_bytes() == kept.weights(SHIPPED).read_bytes()
    photos = PICTURES / "bag/before.jpg", PICTURES / "bag/after.jpg"
    done = leftbehind("compare", *photos, "--json", "--model", out, "--detector", out / "yolo.onnx")
    assert json.loads(done.stdout)["model"].startswith("mine@")

    again = leftbehind(*command)
    assert again.returncode == 2
    assert "already holds a model" in again.stderr


def test_train_explains_a_folder_without_materials(tmp_path):
    done = leftbehind("train", tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "must hold photos of empty cabins" in done.stderr


def test_eval_scores_made_up_pairs_and_shows_the_worst(materials_folder, tmp_path):
    gallery = tmp_path / "worst.jpg"
    options = "--model", "watershed", "--trials", 1, "--json", "--gallery", gallery
    figures = json.loads(leftbehind("eval", materials_folder, *options).stdout)
    assert figures["sun"]["false_alarm"] == 100
    assert figures["person"] == {"occupied": 0}
    assert Image.open(gallery).size == (1920, 1920)
