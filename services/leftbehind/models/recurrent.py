"""A recurrent convolutional network, whose weights serve a picture at three scales.

Its convolutions pad nothing, so that one patch gives exactly one cell. That is how it is trained.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from leftbehind.models.blocks import enlarged, evenly_exposed
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.specs import SegmenterSpec

SCALES = (1, 2, 4)
ITERATIONS = 3
ALPHA, BETA = 0.001, 0.75
STRIDE = 4
# What one cell sees, in pixels of its scale, and how far that reaches past the cell.
PATCH = 58
MARGIN = (PATCH - STRIDE) // 2


class ResponseNorm(nn.Module):
    """Local response normalisation, in which neighbouring channels compete.

    As a convolution, it is several times faster than PyTorch's own.
    """

    neighbours: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        span, index = channels // 8 + 1, torch.arange(channels)
        is_near = (index - index[:, None]).abs() <= span // 2
        self.register_buffer("neighbours", (is_near * ALPHA / span)[..., None, None], False)

    def forward(self, features: Tensor) -> Tensor:
        activity = functional.conv2d(features * features, self.neighbours)
        return (features * (-BETA * activity.log1p()).exp()).to(features.dtype)


class RecurrentLayer(nn.Module):
    """Feeds its state back through one kernel, beside an input that stays the same."""

    def __init__(self, channels_in: int, channels: int) -> None:
        super().__init__()
        self.feed = nn.Conv2d(channels_in, channels, 3)
        self.recur = nn.Conv2d(channels, channels, 3, bias=False)
        self.norm = ResponseNorm(channels)

    def forward(self, features: Tensor) -> Tensor:
        fed = self.feed(features)
        state: Tensor = self.norm(fed.relu())
        for rim in range(1, ITERATIONS + 1):
            state = self.norm((fed[..., rim:-rim, rim:-rim] + self.recur(state)).relu())
        return state


class Recurrent(Segmenter):
    def __init__(self, spec: SegmenterSpec, pretrained: bool = False) -> None:
        """It always starts from nothing."""
        super().__init__(spec, STRIDE)
        self.trunk = nn.Sequential(
            nn.Conv2d(3, 32, 7),
            nn.MaxPool2d(2),
            nn.ReLU(),
            ResponseNorm(32),
            RecurrentLayer(32, 64),
            nn.MaxPool2d(2),
            RecurrentLayer(64, 128),
        )
        # With no batch norm, PyTorch's own small starting weights would fade the picture away.
        for name, layer in self.trunk.named_modules():
            if isinstance(layer, nn.Conv2d) and not name.endswith("recur"):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Conv2d(128 * len(SCALES), self.classes, 1))

    def cells(self, pictures: Tensor) -> tuple[Tensor]:
        features = [
            enlarged(self.trunk(functional.max_pool2d(_padded(pictures, scale), scale)), scale)
            for scale in SCALES
        ]
        return (self.head(torch.cat(features, dim=1)),)

    def patches(self, pictures: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """N x classes x K logits, for K pixels of each picture, from a patch around each."""
        features, steps = [], torch.arange(PATCH, device=pictures.device)
        numbers = torch.arange(len(pictures), device=pictures.device).view(-1, 1, 1, 1)
        for scale in SCALES:
            # The pixel in question begins the second half of its cell.
            lead = STRIDE * scale // 2
            pooled = functional.max_pool2d(_padded(pictures, scale, lead), scale, stride=1)
            down, across = (start[..., None] + scale * steps for start in (rows, columns))
            cut = pooled.permute(0, 2, 3, 1)[numbers, down[..., None], across[..., None, :]]
            features.append(self.trunk(cut.flatten(0, 1).permute(0, 3, 1, 2)))
        logits: Tensor = self.head(torch.cat(features, dim=1))
        return logits.view(*rows.shape, -1).transpose(1, 2)


def _padded(pictures: Tensor, scale: int, further: int = 0) -> Tensor:
    return functional.pad(evenly_exposed(pictures), [MARGIN * scale + further] * 4)
