import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from leftbehind.models import registry
from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.models.errors import ModelError
from leftbehind.models.export import export, trace
from leftbehind.models.onnx_runtime import OnnxNetwork, open_session
from leftbehind.models.torch_runtime import TorchChangeNetwork
from leftbehind.vision.photos import resize
from leftbehind.vision.portrait import portrait
from leftbehind.vision.types import Size
from tests.support.cabins import pixels, true_mask


def chances(logits):
    return torch.sigmoid(torch.from_numpy(logits)).numpy()


@pytest.mark.parametrize("write_graph", [export, trace])
def test_so_does_the_graph_of_new_weights_whether_it_is_reused_or_traced(write_graph, tmp_path):
    module = registry.load(network := Network.FIRST_LOOK, SHIPPED)
    for parameter in module.parameters():
        parameter.data *= 1.02
    registry.save_weights(module, network, tmp_path)
    pair = [resize(pixels("bag", side), Size(256, 192)) for side in ("before", "after")]

    write_graph(network, tmp_path)

    defined = chances(TorchChangeNetwork(network, tmp_path, threads=1).run(*pair)[0])
    new, old = (
        chances(OnnxNetwork(network.graph(f), 1).run(*pair)[0]) for f in (tmp_path, SHIPPED)
    )
    assert np.abs(new - defined).max() < 0.03 < np.abs(old - defined).max()
    is_reused = network.graph(tmp_path).read_bytes() == network.graph(SHIPPED).read_bytes()
    assert is_reused or write_graph is trace


def test_the_shipped_detector_agrees_with_pytorch():
    picture = torch.tensor(resize(pixels("bag"), Size(160, 160))).permute(2, 0, 1)[None] / 255
    session = open_session(Network.YOLO.graph(SHIPPED), threads=1)
    (exported,) = session.run(None, {"pictures": picture.numpy()})
    (defined,) = registry.load(Network.YOLO, SHIPPED)(picture)
    np.testing.assert_allclose(exported, defined.detach(), atol=0.01)


def test_the_shipped_recogniser_agrees_with_pytorch():
    bag = portrait(pixels("bag"), true_mask("bag"))
    exported = OnnxNetwork(Network.RECOGNISER.graph(SHIPPED), threads=1).run(bag)
    defined = registry.load(Network.RECOGNISER, SHIPPED)(torch.from_numpy(bag)[None])
    for ours, theirs in zip(exported, defined, strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=0.01)


def test_saving_loses_less_than_a_hundredth_of_any_channel_s_largest_weight(tmp_path):
    module = registry.build(Network.YOLO)
    registry.save_weights(module, Network.YOLO, tmp_path)
    loaded = registry.load(Network.YOLO, tmp_path).state_dict()
    for name, weights in module.state_dict().items():
        rows, error = (
            t.reshape(len(t) if t.dim() else 1, -1).abs() for t in (weights, weights - loaded[name])
        )
        assert (error.amax(1) <= rows.amax(1) / 100).all(), name


def test_the_shipped_files_are_small_safe_and_name_no_machine():
    files = list(SHIPPED.iterdir())
    assert {file.suffix for file in files} == {".onnx", ".safetensors", ".json"}
    assert sum(file.stat().st_size for file in files) <= 25_000_000
    assert not [file for file in files if b"site-packages" in file.read_bytes()]


def test_weights_of_a_later_format_are_refused(tmp_path):
    weights = load_file(Network.YOLO.weights(SHIPPED))
    save_file(weights, Network.YOLO.weights(tmp_path), {"format_version": "99"})
    with pytest.raises(ModelError, match="format 99"):
        registry.load(Network.YOLO, tmp_path)


def test_new_weights_take_the_old_graph_away(tmp_path):
    Network.YOLO.graph(tmp_path).write_bytes(b"points into the old weights")
    registry.save_weights(registry.build(Network.YOLO), Network.YOLO, tmp_path)
    assert list(tmp_path.iterdir()) == [Network.YOLO.weights(tmp_path)]
