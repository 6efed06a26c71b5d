"""What every network in the registry must do."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from leftbehind.models import registry
from leftbehind.models.catalogue import DESIGNS, SHIPPED, Backbone, Network, Task, networks_for
from leftbehind.models.export import DETECTOR_SIDE, export
from leftbehind.models.labels import LABELS
from leftbehind.models.onnx_runtime import open_session
from leftbehind.models.specs import SegmenterSpec, SiameseSpec
from leftbehind.training import recipes
from leftbehind.training.batches import Examples
from leftbehind.training.class_folders import PhotoClass
from leftbehind.training.materials import read_classes, read_materials
from leftbehind.training.pictures.crops import Album
from leftbehind.training.pictures.finding import TRAINING, read_pictures
from leftbehind.training.plan import Tuning
from leftbehind.training.synthesis.framings import CLOSE_UP
from leftbehind.training.synthesis.scenes import compose
from leftbehind.vision.classes import Legend
from leftbehind.vision.portrait import SIDE
from leftbehind.vision.types import Size
from tests.support.pictures import NAMES, write_pictures

pytestmark = pytest.mark.parametrize("network", Network)
SEGMENTERS = networks_for(Task.SEGMENT)
TINY = replace(CLOSE_UP, size=Size(64, 64), thing_px=(20, 40), events={"add": 1})


def small(network):
    torch.manual_seed(0)
    if network in SEGMENTERS:
        spec = SegmenterSpec(Legend.of(NAMES), (0.6, 0.2, 0.2), 96, Backbone.RESNET_18)
    elif network == Network.TRIGGER:
        spec = registry.load(network, SHIPPED).spec
    else:
        spec = SiameseSpec(Backbone.RESNET_18) if network.startswith("siamese") else None
    return registry.build(network, spec=spec)


def inputs_for(network, count, height, width):
    def pictures(channels=3):
        return torch.randint(256, (count, height, width, channels), dtype=torch.uint8)

    if network == Network.YOLO:
        return [pictures().permute(0, 3, 1, 2) / 255]
    if network == Network.RECOGNISER:
        return [pictures(4)]
    return [pictures() for _ in range(1 + (network in networks_for(Task.COMPARE)))]


def stirred(network):
    """With no layer at zero and no batch norm at rest, which would hide a lost weight."""
    module = small(network).train()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.01 * torch.randn_like(parameter)
        for layer in module.modules():
            if hasattr(layer, "momentum"):
                layer.momentum = 1
        module(*inputs_for(network, 4, 96, 96))
    return module.eval()


@pytest.mark.parametrize(("height", "width"), [(67, 101), (33, 130)])
def test_it_takes_any_size(network, height, width):
    with torch.no_grad():
        first, *_ = small(network).eval()(*inputs_for(network, 2, height, width))
    cells = -(-height // 16) * -(-width // 16)
    expected = {
        **dict.fromkeys(networks_for(Task.COMPARE), (3, (height + 1) // 2, (width + 1) // 2)),
        **dict.fromkeys(SEGMENTERS, (len(NAMES), height, width)),
        Network.YOLO: (4 + len(LABELS), cells),
        Network.RECOGNISER: (len(LABELS),),
        Network.TRIGGER: (),
    }
    assert first.shape == (2, *expected[network])


def tiny_batch(network, materials_folder, tmp_path):
    composer, data = recipes.RECIPES[network].composer, None
    if network in SEGMENTERS:
        data = Album(read_pictures(write_pictures(tmp_path), TRAINING))
    elif network == Network.TRIGGER:
        sides = (materials_folder / "unchanged").iterdir()
        data = read_classes(*(PhotoClass(s.name, [*s.iterdir()]) for s in sides), materials_folder)
    elif network != Network.RECOGNISER:
        composer = partial(compose, TINY)
    size = 2 if network in SEGMENTERS else 4
    return next(iter(Examples(data or read_materials(materials_folder), composer, size, seed=3)))


def test_it_overfits_a_tiny_batch(network, materials_folder, tmp_path):
    recipe = recipes.recipe_for(network, Tuning(patches=3))
    module, batch = small(network), tiny_batch(network, materials_folder, tmp_path)
    optimiser = torch.optim.AdamW(module.parameters(), recipe.head_rate, fused=True)
    # Four cells cannot draw a disc.
    losses, goal = [], 0.7 if network == Network.FCN_32S else 0.4
    while len(losses) < 80 and not (losses and losses[-1] < goal * losses[0]):
        torch.manual_seed(0)
        loss = sum(recipe.losses(module, batch).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < goal * losses[0]
    assert all(
        parameter.grad is not None
        for name, parameter in module.named_parameters()
        if "trunk" not in name
    )


@torch.no_grad()
def test_it_is_saved_loaded_and_exported_whole(network, tmp_path):
    module = stirred(network)
    # The shipped graphs are for the sizes that the services use.
    sizes = {Network.YOLO: [DETECTOR_SIDE] * 2, Network.RECOGNISER: [SIDE] * 2}
    # Padding is flat, and there rounding decides which of SegNet's maxima is the larger.
    sizes[Network.SEGNET] = [64, 96]
    size = sizes.get(network, (96, 128) if network.graph(SHIPPED).exists() else (75, 110))
    inputs = inputs_for(network, 1, *size)

    registry.save_weights(module, network, tmp_path)
    loaded = registry.load(network, tmp_path)
    export(network, tmp_path)

    assert registry.metadata_of(loaded) == registry.metadata_of(module)
    for old, new in zip(module.state_dict().values(), loaded.state_dict().values(), strict=True):
        assert (old - new).abs().max() <= old.abs().max() / 200
    session = open_session(network.graph(tmp_path), threads=1)
    feed = {
        each.name: given.numpy() for each, given in zip(session.get_inputs(), inputs, strict=True)
    }
    for exported, defined in zip(session.run(None, feed), loaded(*inputs), strict=True):
        assert exported.shape == defined.shape
        assert np.abs(exported - defined.numpy()).mean() < 0.002 * defined.abs().mean()


def test_it_belongs_to_one_design(network):
    assert sum(network in design.networks for design in DESIGNS.values()) == 1
