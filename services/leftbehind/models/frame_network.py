"""The virtual trigger's network: is there someone, or something, anywhere in this frame?"""

import math

import torch
from torch import Tensor, nn

from leftbehind.models.blocks import ENCODERS, Encoder, TopDown, as_planes, conv
from leftbehind.models.trigger_spec import TriggerSpec

WIDTH = 64
# A mean over the frame would lose a passenger at its edge, and one cell alone is too jumpy.
DECIDING_CELLS = 8


class FrameNetwork(nn.Module):
    """Takes N x H x W x 3 bytes. Returns N logits."""

    def __init__(self, spec: TriggerSpec, pretrained: bool = False) -> None:
        super().__init__()
        self.spec = spec
        self.encoder = Encoder(ENCODERS[spec.backbone], 2, pretrained)
        self.laterals = nn.ModuleList(
            nn.Sequential(nn.Dropout2d(0.15), conv(channels, WIDTH))
            for channels in self.encoder.channels
        )
        self.neck = TopDown((WIDTH, WIDTH), (1, 1))
        self.head = nn.Conv2d(WIDTH, 1, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -2.0)

    def cells(self, frames: Tensor) -> Tensor:
        """The logit of the positive class in each cell of 16 x 16 pixels."""
        pictures = as_planes(frames)
        # At night a lamp lights little of the cabin, and the rest lies in the lowest few levels.
        darkness = (1.4 - 4 * pictures.mean((1, 2, 3), keepdim=True)).clamp(0, 1)
        features = self.encoder(torch.lerp(pictures, pictures.sqrt(), darkness))
        levels = [side(level) for side, level in zip(self.laterals, features, strict=True)]
        logits: Tensor = self.head(self.neck(levels))
        return logits.float()

    def forward(self, frames: Tensor) -> tuple[Tensor]:
        return (self.pooled(self.cells(frames)) + math.log(self.spec.miss_cost),)

    def pooled(self, cells: Tensor) -> Tensor:
        """Each frame's logit, from those of its cells."""
        if self.spec.centred:
            return cells.mean((1, 2, 3))
        return cells.flatten(1).topk(DECIDING_CELLS).values.mean(1)
