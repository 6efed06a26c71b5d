"""The Siamese change network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from leftbehind.models.blocks import Encoder, TopDown, as_planes, conv

# The output channels are `appeared`, `removed`, and whether what appeared is a `person`. Asking
# "did something appear" first means that doubt between a coat and a person cannot hide both.
CHANNELS = 3


class Comparison(nn.Module):
    """Both photos' features beside their difference, which alone cannot tell added from removed."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.project = conv(channels, width, relu=False)
        self.fuse = conv(3 * width, width)

    def forward(self, both: Tensor) -> Tensor:
        before, after = self.project(both).chunk(2)
        fused: Tensor = self.fuse(torch.cat([before, after, (after - before).abs()], dim=1))
        return fused


class ChangeNetwork(nn.Module):
    """Takes before and after as N x H x W x 3 bytes. Returns the logits of change, at half size."""

    def __init__(
        self,
        encoder: str,
        widths: Sequence[int],
        depths: Sequence[int],
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = Encoder(encoder, len(widths), pretrained)
        self.comparisons = nn.ModuleList(map(Comparison, self.encoder.channels, widths))
        self.decoder = TopDown(widths, depths)
        zoom = 2 ** (5 - len(widths))
        logits = nn.Conv2d(widths[0], CHANNELS * zoom**2, 1)
        # Nearly every pixel is unchanged, and starting from that keeps the first steps calm.
        nn.init.constant_(logits.get_parameter("bias"), -3.0)
        self.head = nn.Sequential(conv(widths[0], widths[0], 3), logits, nn.PixelShuffle(zoom))

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor]:
        levels = self.encoder(as_planes(torch.cat([before, after])))
        compared = [compare(level) for compare, level in zip(self.comparisons, levels, strict=True)]
        logits = self.head(self.decoder(compared))
        return (logits[..., : (after.shape[1] + 1) // 2, : (after.shape[2] + 1) // 2],)
