"""The thesis's Siamese_Res50_Diff_Net (its sections 2.2.12 and 4.3), as a baseline.

One ResNet serves both photos. Each photo has a reconstruction network of its own, and the change
is read from the absolute difference of the two. The thesis predicts one mask at full size; this
gives the default model's three at half size, so that both learn from the same labels.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import Encoder, conv
from leftbehind.models.change import CHANNELS

STAGE_WIDTH = 16


class Reconstruction(nn.Module):
    """Transposed convolution for the stem's features, and bilinear upsampling for each stage's."""

    def __init__(self, channels: Sequence[int]) -> None:
        super().__init__()
        self.transposed = nn.Sequential(
            nn.MaxPool2d(3, 2, 1),
            conv(channels[0], 64),
            nn.ConvTranspose2d(64, 32, 2, stride=2),
            conv(32, STAGE_WIDTH),
        )
        self.narrowers = nn.ModuleList(conv(count, STAGE_WIDTH) for count in channels[1:])

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        stages = [
            functional.interpolate(narrow(level), scale_factor=2.0**depth, mode="bilinear")
            for depth, (narrow, level) in enumerate(zip(self.narrowers, levels[1:], strict=True), 1)
        ]
        return torch.cat([self.transposed(levels[0]), *stages], dim=1)


class SiameseDiff(nn.Module):
    """Takes and returns what a `ChangeNetwork` does."""

    def __init__(self, encoder: str, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = Encoder(encoder, 5, pretrained)
        self.of_before, self.of_after = (Reconstruction(self.encoder.channels) for _ in range(2))
        logits = nn.Conv2d(STAGE_WIDTH, CHANNELS, 3, padding=1)
        nn.init.constant_(logits.get_parameter("bias"), -3.0)
        self.head = nn.Sequential(conv(5 * STAGE_WIDTH, STAGE_WIDTH), logits)

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor]:
        levels = self.encoder(torch.cat([before, after]).permute(0, 3, 1, 2).float() / 255)
        befores, afters = zip(*(level.chunk(2) for level in levels), strict=True)
        return (self.head((self.of_after(afters) - self.of_before(befores)).abs()),)
