"""Photographs a batch of composed pairs: exposure, lens, sensor and compression."""

import math
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from leftbehind.training.synthesis.fields import (
    Fields,
    blurred,
    halved,
    powered,
    sometimes,
    stretched,
)
from leftbehind.training.synthesis.light import GAMMA, Conditions, illuminate, keep_steady, recolour

BLOCK = 8


def photograph(before: Tensor, after: Tensor, conditions: Conditions) -> tuple[Tensor, Tensor]:
    """Takes and returns N x H x W x 3 bytes."""
    pairs = torch.cat([before, after]).permute(0, 3, 1, 2).contiguous().float() / 255
    steady = Fields(pairs.chunk(2)[0]).chance(conditions.same_light)
    dice = Fields(pairs)
    harsh = torch.where(Fields(steady).chance(conditions.mild), 0.3, 1.0).repeat(2, 1, 1, 1)
    pairs = recolour(pairs) if conditions.recolour else pairs
    light = illuminate(pairs, conditions, steady, harsh)
    photos = _developed(light, pairs, dice, steady, conditions.wrong_exposure * harsh)
    if conditions.soft_focus:
        is_soft = Fields(steady).chance(conditions.soft_focus).repeat(2, 1, 1, 1)
        photos = sometimes(is_soft, partial(_out_of_focus, photos), photos)
    noisy = _noisy(_softened(photos, dice), dice, conditions.grain * harsh)
    photos = sometimes(dice.chance(0.5), lambda: _compressed(noisy, dice), noisy)
    photos = (photos * 255).round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous()
    first, second = photos.chunk(2)
    return first, second


def _developed(light: Tensor, unlit: Tensor, dice: Fields, steady: Tensor, wrong: Tensor) -> Tensor:
    metered = light.clamp(max=1).mean((1, 2, 3), keepdim=True)
    usual = unlit.mean((1, 2, 3), keepdim=True).pow(GAMMA) * 1.3
    automatic = ((usual + 0.01) / (metered + 0.01)).pow(keep_steady(dice.uniform(0, 1), steady))
    stops = dice.normal(0.45) + dice.chance(wrong) * dice.uniform(-3.3, 1.8) + 0.15
    light = light * (automatic * torch.exp2(keep_steady(stops, steady) + dice.normal(0.08)))

    glare = halved(halved((light.mean(1, keepdim=True) - 1).clamp(0, 4)))
    bloom = stretched(blurred(blurred(glare, 3), 3), light)
    light = light + bloom * keep_steady(dice.spread(0.005, 0.15), steady)
    # Phones roll their highlights off gently, and cheap cameras clip them.
    shoulder = dice.uniform(-0.5, 0.9).clamp(min=0)
    gamma = dice.spread(0.82, 1.22) / GAMMA
    shoulder, gamma = (keep_steady(draw, steady) for draw in (shoulder, gamma))
    return powered(light * (1 + 0.3 * shoulder) / (1 + shoulder * light), gamma)


def _softened(photos: Tensor, dice: Fields) -> Tensor:
    """Mixes in a blur, or takes one out as cameras do to sharpen."""
    soft = blurred(photos, 3)
    amount = torch.where(dice.chance(0.55), dice.uniform(-0.8, 1), dice.uniform(0, 0.1))
    photos = torch.lerp(photos, soft, amount)
    return sometimes(dice.chance(0.05), lambda: stretched(halved(soft), photos), photos)


def _out_of_focus(photos: Tensor) -> Tensor:
    return stretched(blurred(halved(photos), 3), photos)


def _noisy(photos: Tensor, dice: Fields, grainy: Tensor) -> Tensor:
    level = torch.where(dice.chance(grainy), dice.uniform(3, 13), dice.spread(0.3, 3)) / 255
    fine = torch.randn_like(photos[:, :1])
    blotchy = stretched(torch.randn_like(photos[:, :, ::2, ::2]), photos)
    blotchy = torch.lerp(blotchy[:, :1], blotchy, dice.uniform(-0.5, 1).clamp(min=0))
    return photos + torch.lerp(fine, blotchy, dice.uniform(0, 1)) * (1.3 * level)


def _compressed(photos: Tensor, dice: Fields) -> Tensor:
    """JPEG's marks: brightness rounded in blocks of cosines, and colour at half resolution."""
    count, _, height, width = photos.shape
    index = torch.arange(BLOCK, device=photos.device)
    cosines = ((2 * index + 1) * index[:, None] * math.pi / (2 * BLOCK)).cos() * (2 / BLOCK) ** 0.5
    cosines[0] /= 2**0.5
    basis = torch.kron(cosines, cosines)
    grey = photos.mean(1, keepdim=True)
    blocks = functional.pixel_unshuffle(grey, BLOCK).flatten(2)
    steps = (1 + 0.45 * (index + index[:, None])).view(1, -1, 1) * dice.spread(0.5, 9)[..., 0] / 255
    rounded = basis.T @ ((basis @ blocks / steps).round() * steps)
    rounded = functional.pixel_shuffle(
        rounded.view(count, -1, height // BLOCK, width // BLOCK), BLOCK
    )
    colour = stretched(halved(photos - grey), photos)
    return rounded + colour
