"""The papers' particular layers, held to PyTorch's own or to their definition."""

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

from leftbehind.models import recurrent, registry
from leftbehind.models.blocks import binned, enlarged
from leftbehind.models.catalogue import RESNETS, Backbone, Network
from leftbehind.models.fcn import bilinear_upsampler
from leftbehind.models.segnet import unpooled
from leftbehind.models.specs import SegmenterSpec, SiameseSpec
from leftbehind.vision.classes import Legend

SPEC = SegmenterSpec(Legend.of("abc"), (0.5, 0.3, 0.2), 96, Backbone.RESNET_18)


@pytest.fixture(autouse=True)
def _repeatable():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("bins", [1, 2, 3, 6])
@pytest.mark.parametrize("size", [(12, 12), (45, 60), (5, 7), (2, 3)])
def test_the_pyramid_pools_as_pytorch_does(bins, size):
    features = torch.randn(2, 3, *size)
    torch.testing.assert_close(
        binned(features, bins), functional.adaptive_avg_pool2d(features, bins)
    )


def test_segnet_puts_each_maximum_back_where_it_was():
    pooled, indices = functional.max_pool2d_with_indices(torch.randn(2, 3, 6, 10), 2)
    assert torch.equal(unpooled(pooled, indices), functional.max_unpool2d(pooled, indices, 2))


def test_fcn_s_upsampling_begins_as_bilinear():
    scores = torch.randn(1, 4, 5, 6)
    inner = ..., slice(1, -1), slice(1, -1)
    torch.testing.assert_close(bilinear_upsampler(4)(scores)[inner], enlarged(scores, 2)[inner])


def test_response_normalisation_is_pytorch_s():
    activity = 30 * torch.rand(2, 64, 3, 3)
    expected = functional.local_response_norm(activity, 9, recurrent.ALPHA, recurrent.BETA)
    torch.testing.assert_close(recurrent.ResponseNorm(64)(activity), expected)
    assert (expected < 0.95 * activity).any()


@pytest.mark.parametrize("scale", recurrent.SCALES)
def test_a_patch_gives_the_answer_that_the_whole_picture_does(scale, monkeypatch):
    monkeypatch.setattr(recurrent, "SCALES", (scale,))
    monkeypatch.setattr(recurrent, "enlarged", lambda features, _: features)
    module, pictures = registry.build(Network.RECURRENT, spec=SPEC).eval(), torch.rand(2, 3, 64, 96)
    cells = torch.tensor([[0, 3], [2, 1]]), torch.tensor([[5, 0], [4, 4]])

    by_patch = module.patches(pictures, *(4 * scale * each + 2 * scale for each in cells))

    whole = module.cells(pictures)[0]
    expected = torch.stack([whole[n][:, cells[0][n], cells[1][n]] for n in range(2)])
    torch.testing.assert_close(by_patch, expected)


def test_overfeat_s_window_equals_pooling_at_each_offset():
    _, pooling, window, *_ = registry.build(Network.OVERFEAT, spec=SPEC).window
    features = torch.randn(1, window.in_channels, 21, 21)
    slid = window(pooling(features))
    for down, across in ((0, 0), (1, 2), (2, 1)):
        pooled = functional.max_pool2d(features[..., down:, across:], 3)
        expected = functional.conv2d(pooled, window.weight)
        found = slid[..., 7 + down :: 3, 7 + across :: 3][
            ..., : expected.shape[2], : expected.shape[3]
        ]
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("backbone", RESNETS)
def test_the_thesis_s_networks_take_any_resnet(backbone):
    with torch.device("meta"):
        module = registry.build(Network.SIAMESE_BASE_GAP, spec=SiameseSpec(backbone))
        assert module(*torch.zeros(2, 2, 64, 96, 3))[0].shape == (2, 3, 32, 48)
    assert len(module.encoder.channels) == 4


def test_weights_that_name_no_backbone_are_a_resnet_50_s(tmp_path):
    network = Network.SIAMESE_DIFF
    registry.save_weights(registry.build(network), network, tmp_path)
    weights = load_file(network.weights(tmp_path))
    save_file(weights, tmp_path / "old", {"format_version": "1"})
    (tmp_path / "old").replace(network.weights(tmp_path))

    assert registry.load(network, tmp_path).spec == SiameseSpec(Backbone.RESNET_50)
