"""The virtual trigger's network: is there someone, or something, anywhere in this frame?"""

import math

import torch
from torch import Tensor, nn

from leftbehind.models.blocks import Encoder, TopDown, conv
from leftbehind.models.catalogue import Backbone
from leftbehind.models.trigger_spec import TriggerSpec

ENCODERS = {
    Backbone.MOBILENET_V3: "mobilenetv3_large_100.ra_in1k",
    Backbone.MOBILENET_V4: "mobilenetv4_conv_small.e2400_r224_in1k",
    Backbone.RESNET_18: "resnet18.a1_in1k",
}
WIDTH = 64
# A mean over the frame would lose a passenger at its edge, and one cell alone is too jumpy.
DECIDING_CELLS = 8


class FrameNetwork(nn.Module):
    """Takes N x H x W x 3 bytes, with sides that are multiples of 32. Returns N logits."""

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
        pictures = frames.permute(0, 3, 1, 2).float() / 255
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
