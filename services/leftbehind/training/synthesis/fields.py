"""Random numbers and random shapes for a whole batch of pictures, made on its device."""

import math
from collections.abc import Callable
from functools import reduce

import cv2
import torch
from torch import Tensor
from torch.nn import functional


def blurred(planes: Tensor, side: int) -> Tensor:
    """A box blur as sums of slices, which a CPU does many times faster than pooling."""
    height, width = planes.shape[2:]
    padded = functional.pad(planes, [side // 2] * 4, mode="replicate")
    rows = reduce(torch.add, (padded[:, :, top : top + height] for top in range(side)))
    return reduce(torch.add, (rows[..., left : left + width] for left in range(side))) / side**2


def halved(planes: Tensor) -> Tensor:
    rows = planes[:, :, ::2] + planes[:, :, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def stretched(planes: Tensor, like: Tensor) -> Tensor:
    height, width = like.shape[2:]
    if planes.is_cuda:
        return functional.interpolate(planes, (height, width), mode="bilinear")
    # The same, several times faster.
    result = planes.new_empty((*planes.shape[:2], height, width))
    for small, large in zip(
        planes.flatten(0, 1).numpy(), result.flatten(0, 1).numpy(), strict=True
    ):
        cv2.resize(small, (width, height), large)
    return result


def powered(levels: Tensor, power: Tensor | float) -> Tensor:
    """Of levels cut off at 0 and 1. A CPU takes nearly twice as long over `pow`."""
    return levels.clamp(1e-6, 1).log_().mul_(power).exp_()


def sometimes(chosen: Tensor, changed: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
    """Like `torch.where`, but spares a CPU the work when no picture is chosen."""
    return (
        torch.where(chosen, changed(), otherwise) if chosen.is_cuda or chosen.any() else otherwise
    )


class Fields:
    """Every draw is N x channels x 1 x 1 or N x 1 x H x W, with one value or shape a picture."""

    def __init__(self, like: Tensor) -> None:
        self.count, _, self.height, self.width = like.shape
        self.device, self._like = like.device, like
        # In lengths of the picture's width, from its centre.
        self.x = torch.linspace(-0.5, 0.5, self.width, device=self.device).view(1, 1, 1, -1)
        self.y = torch.linspace(-0.5, 0.5, self.height, device=self.device).view(1, 1, -1, 1)
        self.y = self.y * (self.height / self.width)

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).uniform_(low, high)

    def spread(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, deviation: float, channels: int = 1) -> Tensor:
        return torch.empty(self.count, channels, 1, 1, device=self.device).normal_(0, deviation)

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.uniform(0, 1) < probability

    def waves(self, bumps: int) -> Tensor:
        coarse = torch.randn(self.count, 1, bumps, bumps, device=self.device)
        smooth = functional.interpolate(coarse, scale_factor=4, mode="bicubic")
        return stretched(smooth, self._like)

    def polygon(self, x: Tensor, y: Tensor, radius: Tensor) -> Tensor:
        """Signed distance, positive inside, of the points (x, y) to a convex shape."""
        sides = torch.arange(6, device=self.device).view(1, 6, 1, 1)
        # Four sides make a skewed window, and two more cut off its corners.
        angle = self.uniform(0, 6.28) + (sides % 4) * 1.57 + (sides // 4) * 0.8
        angle = angle + self.normal(0.22, 6)
        reach = (
            radius
            * self.uniform(0.7, 1.3, 6)
            * torch.where(sides % 2 == 0, 1, self.spread(0.2, 1.5))
        )
        x, y = x - self.uniform(-0.5, 0.5), y - self.uniform(-0.4, 0.45)
        inside = torch.addcmul(reach, x, angle.cos()).addcmul_(y, angle.sin())
        return inside.amin(1, keepdim=True)
