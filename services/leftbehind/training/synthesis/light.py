"""Lights each photo of a batch: sun, shadows, lamps and infrared."""

from dataclasses import dataclass

import torch
from torch import Tensor

from leftbehind.training.synthesis.fields import (
    Fields,
    blurred,
    halved,
    powered,
    sometimes,
    stretched,
)

GAMMA = 2.2


@dataclass(frozen=True)
class Conditions:
    """How often each thing happens to a photo. The defaults, for training, are harsh."""

    sun: float = 0.45
    shade: float = 0.3
    lamp: float = 0.25
    sheen: float = 0.35
    infrared: float = 0.06
    grain: float = 0.15
    wrong_exposure: float = 0.2
    # These four happen to a pair. Mild pairs, with less of all the above, teach fine outlines.
    mild: float = 0.3
    same_light: float = 0.25
    both_infrared: float = 0.08
    soft_focus: float = 0
    recolour: bool = True


def recolour(pairs: Tensor) -> Tensor:
    """Gives both photos of each pair the same new colours, for more cabins than there are."""
    dice = Fields(pairs.chunk(2)[0])
    grey = pairs.mean(1, keepdim=True)
    saturation, gamma = dice.spread(0.6, 1.5), dice.spread(0.7, 1.5)
    tint = (dice.normal(0.14, 3) * dice.chance(0.3)).exp()
    saturation, gamma, tint = (draw.repeat(2, 1, 1, 1) for draw in (saturation, gamma, tint))
    return powered(torch.lerp(grey, pairs, saturation) * tint, gamma)


def illuminate(pairs: Tensor, conditions: Conditions, steady: Tensor, harshness: Tensor) -> Tensor:
    """Linear light from RGB in 0..1. `pairs` holds the befores, then the afters.

    Where `steady` is set, both photos get the same light. `harshness` scales how often sun,
    shadows and infrared occur.
    """
    grey = pairs.mean(1, keepdim=True)
    small = halved(grey)
    dice, full = Fields(small), Fields(grey)
    relief = blurred(blurred((small + 0.05).log(), 3), 3)
    relief = relief - relief.mean((2, 3), keepdim=True)

    def shared(field: Tensor) -> Tensor:
        return keep_steady(field, steady)

    def patches(often: float, shapes: int, softest: float) -> Tensor:
        def cover() -> Tensor:
            depth = stretched(_patch_depth(dice, relief, shapes), grey)
            return (depth / dice.spread(0.0008, softest)).clamp(-9, 9).sigmoid()

        return shared(sometimes(dice.chance(often * harshness), cover, torch.zeros_like(harshness)))

    sun, shade = patches(conditions.sun, 4, 0.012), patches(conditions.shade, 2, 0.035)
    sun_gain = shared(dice.spread(1.2, 40) * (1 + _warmth(dice, 0, 0.3)))
    shade_loss = shared(1 - dice.spread(0.07, 0.7) * (1 + _warmth(dice, -0.3, 0.05)))
    albedo = powered(pairs, GAMMA)
    ambient = stretched(shared(_ambient(dice, relief, conditions.lamp)), grey)
    light = albedo * (ambient * (1 - shade * shade_loss))
    if sun.any():
        # Direct sun brings out weave and dust, and lifts even a black seat.
        weave = torch.randn_like(grey) * dice.uniform(0, 0.15) + full.waves(24) * dice.uniform(
            0, 0.1
        )
        light += (albedo + shared(dice.spread(0.001, 0.02))) * (sun * shared(1 + weave)) * sun_gain
    light = light + stretched(shared(_sheen(dice, relief, conditions.sheen * harshness)), grey)
    light = light * shared(
        (dice.normal(0.12, 3) + _warmth(dice, -0.35, 0.45) * dice.chance(0.4)).exp()
    )

    pair_is_grey = Fields(steady).chance(conditions.both_infrared).repeat(2, 1, 1, 1)
    is_infrared = shared(dice.chance(conditions.infrared * harshness)) | pair_is_grey
    return sometimes(is_infrared, lambda: _infrared(light, dice, steady), light)


def keep_steady(field: Tensor, steady: Tensor) -> Tensor:
    """Gives each steady pair's before photo the draw of its after photo."""
    before, after = field.chunk(2)
    return torch.cat([torch.where(steady, after, before), after])


def _warmth(dice: Fields, low: float, high: float) -> Tensor:
    return dice.uniform(low, high) * torch.linspace(0.6, -0.8, 3, device=dice.device).view(
        1, 3, 1, 1
    )


def _patch_depth(dice: Fields, relief: Tensor, shapes: int) -> Tensor:
    """How far each pixel lies inside some patches of sun or shade.

    Brightness stands in for depth, so that edges jump and bend at seams as real ones do.
    """
    bend = dice.spread(0.004, 0.05)
    x = dice.x + relief * dice.normal(0.035) + dice.waves(5) * bend
    y = dice.y + relief * dice.normal(0.035) + dice.waves(5) * bend
    depth = dice.polygon(x, y, dice.spread(0.04, 0.4))
    for _ in range(shapes - 1):
        further = dice.polygon(x, y, dice.spread(0.008, 0.22))
        depth = torch.maximum(depth, further - dice.chance(0.4).float())
    organic = (dice.waves(4) - dice.uniform(0.3, 1.2)) * 0.15 + relief * dice.normal(0.02)
    depth = torch.where(dice.chance(0.2), organic, depth)

    # Pillars, leaves, and surfaces that face away each take bites out of a patch.
    turn = dice.uniform(0, 6.28)
    bars = ((x * turn.cos() + y * turn.sin()) * dice.spread(12, 70) + turn).sin() * 0.03 + 0.02
    leaves = (dice.waves(14) + dice.uniform(0, 1)) * 0.03
    facing = (relief * dice.normal(1).sign() + dice.uniform(0, 0.5)) * 0.04
    for bite, often in ((bars, 0.2), (leaves, 0.15), (facing, 0.3)):
        depth = torch.minimum(depth, bite + (~dice.chance(often)).float())
    return depth


def _ambient(dice: Fields, relief: Tensor, lamps: float) -> Tensor:
    """The gain of diffuse light, which varies across the cabin and with each surface's slope."""
    gain = dice.waves(3) * dice.uniform(0, 0.55) + dice.waves(8) * dice.spread(0.01, 0.25)
    distance = (dice.x - dice.normal(0.25)) ** 2 + (dice.y - dice.normal(0.25)) ** 2
    lamp = (-distance / dice.spread(0.01, 0.3)).clamp(min=-9).exp() * dice.uniform(0.5, 2.3) - 0.6
    slope = (relief.roll(1, 2) - relief.roll(-1, 2)) * dice.normal(0.5)
    slope = slope + (relief.roll(1, 3) - relief.roll(-1, 3)) * dice.normal(0.5)
    # A lamp fills in some surfaces and misses others.
    by_surface = (relief * dice.uniform(1, 4) + dice.waves(3) * 2).sin() * dice.uniform(0, 0.6)
    return (gain + lamp * dice.chance(lamps) + (slope + by_surface) * dice.chance(0.4)).exp()


def _sheen(dice: Fields, relief: Tensor, often: Tensor) -> Tensor:
    """Light that adds to a surface's own: gloss on leather, glints, and glare on the lens."""
    ridges = (relief - blurred(relief, 9)).clamp(min=0) * dice.spread(0.1, 3)
    gloss = (dice.waves(6) - 0.5).clamp(min=0) * (ridges + dice.spread(0.003, 0.12))
    glints = (dice.waves(28) - dice.uniform(2.2, 3.2)).clamp(min=0) * dice.spread(0.3, 5)
    veil = (dice.waves(2) + 0.5).clamp(min=0) * dice.spread(0.005, 0.1)
    draws = ((gloss, 1), (glints, 0.35), (veil, 0.4))
    return torch.stack([field * dice.chance(often * share) for field, share in draws]).sum(0)


def _infrared(light: Tensor, dice: Fields, steady: Tensor) -> Tensor:
    """Grey, with dyes washed out: black cloth often shows light in infrared."""
    weights = keep_steady((dice.normal(0.8, 3)).softmax(1), steady)
    grey = (light * weights).sum(1, keepdim=True).pow(1 / GAMMA)
    lift, dark = (
        keep_steady(draw, steady) for draw in (dice.uniform(-0.2, 0.2), dice.uniform(0.1, 0.4))
    )
    grey = grey + lift.clamp(min=0) * (-(((grey - dark) / 0.18) ** 2)).exp()
    purple = keep_steady(dice.chance(0.15) * dice.uniform(0, 0.25), steady)
    cast = 1 - purple * (torch.arange(3, device=light.device).view(1, 3, 1, 1) == 1)
    return grey.pow(GAMMA) * cast
