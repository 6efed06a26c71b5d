"""Layers that the networks share."""

from collections.abc import Sequence
from itertools import pairwise

import timm
from torch import Tensor, nn
from torch.nn import functional


def conv(
    channels_in: int, channels_out: int, kernel: int = 1, groups: int = 1, relu: bool = True
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, kernel, 1, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(inplace=True) if relu else nn.Identity(),
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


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
    """An ImageNet network's last `levels` feature maps, ending at stride 32.

    It takes RGB from 0 to 1 and evens out exposure itself, so that callers cannot get the
    normalisation wrong.
    """

    def __init__(self, name: str, levels: int, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(
            name, pretrained=pretrained, features_only=True, out_indices=range(5 - levels, 5)
        )
        self.channels: list[int] = self.trunk.feature_info.channels()  # type: ignore[operator, union-attr]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        level = pictures.mean((1, 2, 3), keepdim=True)
        features: list[Tensor] = self.trunk((pictures - level) * (2.4 / (level + 0.1)))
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
            merged = self.mixers[index](levels[index] + doubled(self.narrowers[index](merged)))
        return merged
