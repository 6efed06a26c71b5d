"""Names a thing from its portrait, and describes it so that it can be known again."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import as_planes
from leftbehind.models.labels import LABELS

DESCRIPTOR_SIZE = 128
# ImageNet's means and deviations, which the encoder was trained with.
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BACKGROUND = 0.9


class Recogniser(nn.Module):
    """Takes N x H x W x 4 bytes. Returns the logits of the names, and unit descriptors."""

    def __init__(self, encoder: str, pretrained: bool = False) -> None:
        super().__init__()
        trunk: Any = timm.create_model(encoder, pretrained=pretrained, num_classes=0)
        self.encoder = nn.ModuleDict({"trunk": trunk})
        self.namer = nn.Sequential(
            nn.BatchNorm1d(1280, affine=False), nn.Dropout(0.3), nn.Linear(1280, len(LABELS))
        )
        # Early features keep the colour and pattern that tell two wallets apart.
        pooled = sum(level["num_chs"] for level in trunk.feature_info) + 1280
        self.describer = nn.Sequential(
            nn.BatchNorm1d(pooled, affine=False),
            nn.Linear(pooled, 256),
            nn.ReLU(),
            nn.Linear(256, DESCRIPTOR_SIZE),
        )

    def forward(self, portraits: Tensor) -> tuple[Tensor, Tensor]:
        planes = as_planes(portraits)
        colour, cover = planes[:, :3], planes[:, 3:]
        level = _mean_within(colour, cover).mean(1)[:, None, None, None]
        # Brightens a dim thing, though not so far that a black one turns grey.
        colour = (colour * (0.45 / (level + 0.06)).sqrt()).clamp(max=1)
        pictures = colour * cover + BACKGROUND * (1 - cover)
        mean, deviation = (pictures.new_tensor(v).view(1, 3, 1, 1) for v in (_MEAN, _DEVIATION))
        trunk: Any = self.encoder["trunk"]
        last, levels = trunk.forward_intermediates((pictures - mean) / deviation)
        gist = last.mean((2, 3)).float()
        details = [_mean_within(each.float(), cover, 2**n) for n, each in enumerate(levels, 1)]
        descriptors = self.describer(torch.cat([*details, gist], dim=1)).float()
        return self.namer(gist).float() / 2, functional.normalize(descriptors, dim=1)


def _mean_within(features: Tensor, cover: Tensor, stride: int = 1) -> Tensor:
    cover = functional.avg_pool2d(cover, stride, ceil_mode=True)
    return (features * cover).sum((2, 3)) / (cover.sum((2, 3)) + 0.01)
