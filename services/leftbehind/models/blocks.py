"""Layers that the networks share."""

from collections.abc import Sequence
from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.catalogue import RESNETS, Backbone

ENCODERS = {
    Backbone.MOBILENET_V3: "mobilenetv3_large_100.ra_in1k",
    Backbone.MOBILENET_V4: "mobilenetv4_conv_small.e2400_r224_in1k",
    **{resnet: f"{resnet}.a1_in1k" for resnet in RESNETS},
}
PYRAMID_BINS = (1, 2, 3, 6)


def conv(
    channels_in: int, channels_out: int, kernel: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, kernel, 1, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


def cut_to(features: Tensor, like: Tensor) -> Tensor:
    """Halving an odd side rounds up, so that doubling it again gives a row or column too many."""
    return features.narrow(2, 0, like.shape[2]).narrow(3, 0, like.shape[3])


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


def enlarged(features: Tensor, factor: int) -> Tensor:
    return functional.interpolate(features, scale_factor=float(factor), mode="bilinear")


def as_planes(pictures: Tensor) -> Tensor:
    """N x H x W x 3 bytes as N x 3 x H x W from 0 to 1."""
    return pictures.permute(0, 3, 1, 2).float() / 255


def evenly_exposed(pictures: Tensor) -> Tensor:
    level = pictures.mean((1, 2, 3), keepdim=True)
    return (pictures - level) * (2.4 / (level + 0.1))


class Residual(nn.Module):
    """A depthwise 5x5 convolution for reach, then two 1x1 convolutions for capacity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            conv(channels, channels, 5, groups=channels, relu=False),
            conv(channels, 2 * channels),
            conv(2 * channels, channels, relu=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        correction: Tensor = self.branch(features)
        return features + correction


class Encoder(nn.Module):
    """The last `levels` of an ImageNet network's first `depth` feature maps, at strides 2 to 32.

    It takes RGB from 0 to 1 and evens out exposure itself, so that callers cannot get the
    normalisation wrong.
    """

    def __init__(
        self, name: str, levels: int, pretrained: bool, depth: int = 5, dilated: bool = False
    ) -> None:
        """A `dilated` one spreads its kernels, and stays at stride 8."""
        super().__init__()
        self.trunk = timm.create_model(
            name,
            pretrained=pretrained,
            features_only=True,
            out_indices=range(depth - levels, depth),
            output_stride=8 if dilated else 32,
        )
        self.channels: list[int] = self.trunk.feature_info.channels()  # type: ignore[operator, union-attr]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features: list[Tensor] = self.trunk(evenly_exposed(pictures))
        return features


class TopDown(nn.Module):
    """Merges feature maps from the coarsest to the finest, and returns the finest."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.mixers = nn.ModuleList(
            nn.Sequential(*(Residual(width) for _ in range(depth)))
            for width, depth in zip(widths, depths, strict=True)
        )
        self.narrowers = nn.ModuleList(
            conv(coarse, fine, relu=False) for fine, coarse in pairwise(widths)
        )

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        merged: Tensor = self.mixers[-1](levels[-1])
        for index in reversed(range(len(levels) - 1)):
            coarse = doubled(self.narrowers[index](merged))
            merged = self.mixers[index](levels[index] + cut_to(coarse, levels[index]))
        return merged


class PyramidPooling(nn.Module):
    """Sets the means over ever finer grids beside the features, which doubles their channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        # No batch norm, which one picture's single bin would give no spread.
        self.narrowers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(channels, channels // len(PYRAMID_BINS), 1), nn.ReLU())
            for _ in PYRAMID_BINS
        )

    def forward(self, features: Tensor) -> Tensor:
        means = (
            narrow(binned(features, bins))
            for bins, narrow in zip(PYRAMID_BINS, self.narrowers, strict=True)
        )
        spread = [functional.interpolate(m, features.shape[2:], mode="bilinear") for m in means]
        return torch.cat([features, *(each.to(features.dtype) for each in spread)], dim=1)


def binned(features: Tensor, bins: int) -> Tensor:
    """As `adaptive_avg_pool2d`, which cannot be exported for pictures of any size."""

    def weights(line: Tensor) -> Tensor:
        ends = torch.ones_like(line, dtype=torch.int64).cumsum(0)
        length, starts = ends[-1], torch.arange(bins, device=line.device)[:, None]
        inside = (ends * bins > starts * length) & ((ends - 1) * bins < (starts + 1) * length)
        return (inside.float() / inside.float().sum(1, keepdim=True)).to(line.dtype)

    return weights(features[0, 0, :, 0]) @ features @ weights(features[0, 0, 0]).T
