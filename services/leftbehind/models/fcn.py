"""FCN-32s, 16s and 8s: coarse scores say what, and skips from finer stages say where."""

import torch
from torch import Tensor, nn

from leftbehind.models.blocks import conv
from leftbehind.models.segmenter import Segmenter, resnet_of
from leftbehind.models.specs import SegmenterSpec

WIDTH = 256


class Fcn(Segmenter):
    def __init__(self, spec: SegmenterSpec, pretrained: bool = False, skips: int = 0) -> None:
        super().__init__(spec, stride=32 >> skips)
        self.encoder = resnet_of(spec, skips + 1, pretrained)
        *finer, coarsest = self.encoder.channels
        # In the place of a classifier's fully connected layers.
        self.head = nn.Sequential(
            conv(coarsest, WIDTH, 3), nn.Dropout2d(0.1), nn.Conv2d(WIDTH, self.classes, 1)
        )
        self.scorers = nn.ModuleList(nn.Conv2d(count, self.classes, 1) for count in finer[::-1])
        self.upsamplers = nn.ModuleList(bilinear_upsampler(self.classes) for _ in finer)
        # Each skip starts silent, so that training begins from the coarser network.
        for parameter in self.scorers.parameters():
            nn.init.zeros_(parameter)

    def cells(self, pictures: Tensor) -> tuple[Tensor]:
        *finer, coarsest = self.encoder(pictures)
        scores = self.head(coarsest)
        for level, score, upsample in zip(finer[::-1], self.scorers, self.upsamplers, strict=True):
            scores = upsample(scores) + score(level)
        return (scores,)


def bilinear_upsampler(channels: int) -> nn.ConvTranspose2d:
    """Doubles each side. It starts as bilinear interpolation, and learns from there."""
    layer = nn.ConvTranspose2d(channels, channels, 4, stride=2, padding=1, bias=False)
    ramp = torch.tensor([0.25, 0.75, 0.75, 0.25])
    layer.weight.data = torch.eye(channels)[..., None, None] * torch.outer(ramp, ramp)
    return layer
