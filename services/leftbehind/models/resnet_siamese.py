"""The thesis's Siamese ResNets (its sections 2.2.12 and 4.3), and a pyramid variant of them.

One ResNet serves both photos, and each photo has a reconstruction network of its own. The thesis
predicts one mask at full size; these give the default model's three at half size, so that all
learn from the same labels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from leftbehind.models.blocks import (
    ENCODERS,
    Encoder,
    PyramidPooling,
    as_planes,
    conv,
    cut_to,
    enlarged,
)
from leftbehind.models.change import CHANNELS
from leftbehind.models.specs import SiameseSpec

STAGE_WIDTH = 16
PYRAMID_WIDTH, LATENT_WIDTH = 256, 32
# The autoencoder paints a photo again at this stride.
REPAINT_STRIDE = 8


class Reconstruction(nn.Module):
    """Transposed convolution for the stem's features, and bilinear upsampling for the others."""

    def __init__(self, channels: Sequence[int], zooms: Sequence[int], pooled: bool) -> None:
        super().__init__()
        self.transposed = nn.Sequential(
            nn.MaxPool2d(3, 2, 1),
            conv(channels[0], 64),
            nn.ConvTranspose2d(64, 32, 2, stride=2),
            conv(32, STAGE_WIDTH),
        )
        self.narrowers = nn.ModuleList(conv(count, STAGE_WIDTH) for count in channels[1:])
        self.zooms = zooms
        self.gist = nn.Conv2d(channels[-1], STAGE_WIDTH, 1) if pooled else None
        self.width = STAGE_WIDTH * (len(channels) + pooled)

    def forward(self, levels: Sequence[Tensor]) -> Tensor:
        stem = cut_to(self.transposed(levels[0]), levels[0])
        stages = [
            cut_to(enlarged(narrow(level), zoom), stem).to(stem.dtype)
            for narrow, level, zoom in zip(self.narrowers, levels[1:], self.zooms, strict=True)
        ]
        if self.gist is not None:
            stages.append(self.gist(levels[-1].mean((2, 3), keepdim=True)).relu().expand_as(stem))
        return torch.cat([stem, *stages], dim=1)


class ResNetSiamese(nn.Module):
    """Takes and returns what a `ChangeNetwork` does.

    The change is read from the two reconstructions side by side if `fused`, and otherwise from
    their absolute difference. `pooled` adds the global average of the last stage.
    """

    def __init__(
        self,
        spec: SiameseSpec,
        pretrained: bool = False,
        stages: int = 4,
        fused: bool = False,
        pooled: bool = False,
        latent: int = 0,
    ) -> None:
        super().__init__()
        self.spec, self.fused = spec, fused
        self.encoder = Encoder(ENCODERS[spec.backbone], stages + 1, pretrained, depth=stages + 1)
        channels, zooms = list(self.encoder.channels), [2**n for n in range(1, stages + 1)]
        if latent:
            channels, zooms = [*channels, latent], [*zooms, zooms[-1]]
        self.of_before, self.of_after = (Reconstruction(channels, zooms, pooled) for _ in range(2))
        logits = nn.Conv2d(STAGE_WIDTH, CHANNELS, 3, padding=1)
        nn.init.constant_(logits.get_parameter("bias"), -3.0)
        self.head = nn.Sequential(conv((1 + fused) * self.of_after.width, STAGE_WIDTH), logits)

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor]:
        return (self.compared(self.encoder(as_planes(torch.cat([before, after])))),)

    def compared(self, levels: Sequence[Tensor]) -> Tensor:
        befores, afters = zip(*(level.chunk(2) for level in levels), strict=True)
        before, after = self.of_before(befores), self.of_after(afters)
        both = torch.cat([before, after], dim=1) if self.fused else (after - before).abs()
        logits: Tensor = self.head(both)
        return logits


class Autoencoded(NamedTuple):
    """But for the logits, each holds the befores and then the afters."""

    logits: Tensor
    repainted: Tensor
    mean: Tensor
    log_variance: Tensor


class PyramidSiamese(ResNetSiamese):
    """Pools each photo's last stage as a pyramid, into the latent map of a variational autoencoder.

    That map joins the stages whose difference is taken. Since it must also suffice to paint the
    photo again, it cannot drop a thing merely because training never pasted one like it.
    """

    def __init__(self, spec: SiameseSpec, pretrained: bool = False) -> None:
        super().__init__(spec, pretrained, latent=LATENT_WIDTH)
        self.pyramid = nn.Sequential(
            conv(self.encoder.channels[-1], PYRAMID_WIDTH),
            PyramidPooling(PYRAMID_WIDTH),
            nn.Conv2d(2 * PYRAMID_WIDTH, 2 * LATENT_WIDTH, 1),
        )
        zoom = 32 // REPAINT_STRIDE
        self.painter = nn.Sequential(
            conv(LATENT_WIDTH, 128, 3),
            nn.Conv2d(128, 3 * zoom**2, 3, padding=1),
            nn.PixelShuffle(zoom),
        )

    def forward(self, before: Tensor, after: Tensor) -> tuple[Tensor]:
        levels, mean, _ = self._encoded(before, after)
        return (self.compared([*levels, mean]),)

    def autoencoded(self, before: Tensor, after: Tensor) -> Autoencoded:
        """For training, from a sample of the latent map instead of its mean."""
        levels, mean, log_variance = self._encoded(before, after)
        sample = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        logits = self.compared([*levels, sample])
        return Autoencoded(logits, self.painter(sample).sigmoid(), mean, log_variance)

    def _encoded(self, before: Tensor, after: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        levels = self.encoder(as_planes(torch.cat([before, after])))
        mean, log_variance = self.pyramid(levels[-1]).float().chunk(2, dim=1)
        return levels, mean, log_variance.clamp(-10, 4)
