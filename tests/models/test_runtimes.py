"""Each network is defined once, in PyTorch, and every other runtime is held to that."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from leftbehind.models import openvino_runtime
from leftbehind.models.catalogue import SHIPPED, Network
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.models.torch_runtime import TorchChangeNetwork
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Size
from tests.support.cabins import pixels

pytestmark = pytest.mark.filterwarnings("error::leftbehind.models.errors.SlowPathWarning")
SIZE = Size(256, 192)
needs_bfloat16 = pytest.mark.skipif(
    not openvino_runtime.has_bfloat16(), reason="this CPU has no bfloat16"
)


def pair(scene="bag", size=SIZE):
    return [resize(pixels(scene, side), size) for side in ("before", "after")]


def chances(network, pictures):
    return torch.sigmoid(torch.from_numpy(network.run(*pictures)[0][0])).numpy()


@pytest.fixture(scope="module")
def compiled():
    return OnnxNetwork(Network.FIRST_LOOK.graph(SHIPPED), 1, [SIZE])


@pytest.mark.parametrize(
    "runtime", ["onnx", pytest.param("openvino", marks=needs_bfloat16), "torch"]
)
@pytest.mark.parametrize(
    ("network", "size"),
    [
        (Network.FIRST_LOOK, Size(384, 288)),
        (Network.SECOND_LOOK, Size(192, 192)),
        (Network.FIRST_LOOK, Size(96, 224)),
    ],
)
def test_a_runtime_agrees_with_plain_pytorch(runtime, network, size):
    defined = TorchChangeNetwork(network, SHIPPED, threads=1, tuned=False)
    if runtime == "torch":
        other = TorchChangeNetwork(network, SHIPPED, threads=1)
    else:
        other = OnnxNetwork(network.graph(SHIPPED), 1, [size] if runtime == "openvino" else [])

    for scene in ("bag", "phone"):
        expected, found = (chances(each, pair(scene, size))[:2] for each in (defined, other))
        assert found.shape == (2, size.height // 2, size.width // 2)
        assert expected.max() > 0.5 or scene == "phone"
        # Fewer bits move a pixel on a thing's very edge, where the logit is steep.
        is_exact = runtime != "openvino" and not torch.cuda.is_available()
        assert np.abs(found - expected).max() < (0.005 if is_exact else 0.2)
        assert np.abs(found - expected).sum() < 0.05 * expected.sum() + 1
        assert runtime != "openvino" or np.abs(found - expected).max() > 1e-4, "not bfloat16"


@needs_bfloat16
def test_threads_that_share_a_network_get_what_one_alone_does(compiled):
    pairs = [pair("bag"), pair("phone")] * 8
    alone = [compiled.run(*each)[0] for each in pairs]

    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(lambda each: compiled.run(*each)[0], pairs))

    assert all(map(np.array_equal, alone, together))


@needs_bfloat16
def test_so_does_a_forked_process(compiled):
    pictures = pair()
    expected = compiled.run(*pictures)[0]

    def check():
        assert np.array_equal(compiled.run(*pictures)[0], expected)

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


@needs_bfloat16
def test_a_graph_that_compiles_to_wrong_numbers_is_not_used(monkeypatch):
    another = openvino_runtime.read_graph(Network.SECOND_LOOK.graph(SHIPPED))
    monkeypatch.setattr("leftbehind.models.onnx_runtime.read_graph", lambda _: another)
    graph = Network.FIRST_LOOK.graph(SHIPPED)

    with pytest.warns(UserWarning, match="its output is off"):
        found = OnnxNetwork(graph, 1, [SIZE]).run(*pair())[0]

    assert np.array_equal(found, OnnxNetwork(graph, 1).run(*pair())[0])
