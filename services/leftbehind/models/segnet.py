"""SegNet: VGG-16's convolutions, and a mirror of them that unpools where each maximum came from."""

from collections.abc import Sequence
from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import conv, evenly_exposed
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.specs import SegmenterSpec

VGG = "vgg16.tv_in1k"
# The channels into, within and out of each stage.
STAGES = (
    (3, 64, 64),
    (64, 128, 128),
    (128, 256, 256, 256),
    (256, 512, 512, 512),
    (512, 512, 512, 512),
)


class SegNet(Segmenter):
    def __init__(self, spec: SegmenterSpec, pretrained: bool = False) -> None:
        super().__init__(spec, stride=1)
        self.encoder = nn.ModuleList(map(_convolutions, STAGES))
        mirrored = [*(stage[::-1] for stage in STAGES[:0:-1]), STAGES[0][:0:-1]]
        self.decoder = nn.ModuleList(map(_convolutions, mirrored))
        self.head = nn.Conv2d(STAGES[0][1], self.classes, 3, padding=1)
        if pretrained:
            self._take_kernels_of(timm.create_model(VGG, pretrained=True))

    @torch.no_grad()
    def _take_kernels_of(self, vgg: nn.Module) -> None:
        """VGG has no batch norms, so ours begin by standing in for its biases."""
        kernels, norms, sources = (
            [layer for layer in module.modules() if isinstance(layer, kind)]
            for module, kind in (
                (self.encoder, nn.Conv2d),
                (self.encoder, nn.BatchNorm2d),
                (vgg, nn.Conv2d),
            )
        )
        for kernel, norm, source in zip(kernels, norms, sources, strict=False):
            kernel.get_parameter("weight").copy_(source.get_parameter("weight"))
            norm.get_buffer("running_mean").copy_(-source.get_parameter("bias"))

    def cells(self, pictures: Tensor) -> tuple[Tensor]:
        features, origins = evenly_exposed(pictures), []
        for stage in self.encoder:
            features, indices = functional.max_pool2d_with_indices(stage(features), (2, 2))
            origins.append(indices)
        for stage in self.decoder:
            features = stage(unpooled(features, origins.pop()))
        return (self.head(features),)


def unpooled(features: Tensor, indices: Tensor) -> Tensor:
    """As `max_unpool2d`, whose exported form is slow: each value where it was, among zeros."""
    width = 2 * features.shape[3]
    corner = (indices // width % 2 * 2 + indices % 2)[:, :, None]
    corners = corner.new_tensor([0, 1, 2, 3]).view(4, 1, 1)
    return functional.pixel_shuffle((features[:, :, None] * (corner == corners)).flatten(1, 2), 2)


def _convolutions(channels: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*(conv(first, second, 3) for first, second in pairwise(channels)))
