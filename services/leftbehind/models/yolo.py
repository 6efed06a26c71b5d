"""A small YOLO-style detector: every cell of one grid predicts a box and a name."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import Encoder, TopDown, conv, cut_to, doubled
from leftbehind.models.labels import LABELS

STRIDE = 16
WIDTH = 128


class Yolo(nn.Module):
    """Takes N x 3 x H x W from 0 to 1, and answers in the layout of a YOLOv8 export."""

    def __init__(self, encoder: str, pretrained: bool = False) -> None:
        super().__init__()
        self.encoder = Encoder(encoder, 2, pretrained)
        self.laterals = nn.ModuleList(conv(channels, WIDTH) for channels in self.encoder.channels)
        self.neck = TopDown((WIDTH, WIDTH), (1, 1))
        self.head = nn.Conv2d(WIDTH, 5 + len(LABELS), 1)
        # With few objects to learn from, names do best read straight off the ImageNet features.
        self.namer = nn.Sequential(
            nn.AvgPool2d(3, 1, 1), nn.Conv2d(self.encoder.channels[-1], len(LABELS), 1)
        )

    def cells(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each cell: a box's corners, the logit of a thing being there, and those of names."""
        features = self.encoder(pictures)
        levels = [side(level) for side, level in zip(self.laterals, features, strict=True)]
        raw = self.head(self.neck(levels)).float()
        # Counting up the cells, unlike `arange`, exports without fixing the grid's size.
        ones = torch.ones_like(raw[:, :1])
        centres = (torch.cat([ones.cumsum(3), ones.cumsum(2)], dim=1) - 0.5) * STRIDE
        reach = functional.softplus(raw[:, :4]) * 2 * STRIDE
        corners = torch.cat([centres - reach[:, :2], centres + reach[:, 2:]], dim=1)
        names = cut_to(doubled(self.namer(features[-1] / 5)), raw).float()
        return corners, raw[:, 4:5], raw[:, 5:] + names

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        corners, presence, names = self.cells(pictures)
        low, high = corners[:, :2], corners[:, 2:]
        scores = presence.sigmoid() * names.softmax(dim=1)
        return (torch.cat([(low + high) / 2, high - low, scores], dim=1).flatten(2),)
