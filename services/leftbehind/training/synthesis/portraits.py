"""Two portraits of each of some things, posed apart and outlined as roughly as refine would."""

from typing import NamedTuple

import cv2
import numpy as np

from leftbehind.models.labels import LABELS, PERSON
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import sprites
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.looks import Look, person_look, piled, thing_look
from leftbehind.vision.portrait import portrait
from leftbehind.vision.types import Array, Size

# Things come in threes of one kind, because it is two wallets that are hard to tell apart.
KIND_SIZE = 3


class Sitting(NamedTuple):
    first: Array
    second: Array
    label: Array


def sittings(materials: Materials, count: int, dice: Dice) -> list[Sitting]:
    labels = sorted({cut_out.label for cut_out in materials.objects})
    looks: list[Look] = []
    while len(looks) < count:
        if materials.people and dice.chance(0.1):
            looks += [person_look(materials, dice) for _ in range(KIND_SIZE)]
        elif dice.chance(0.1):
            # A new thing on top of one that moved must not pass for the same pile.
            shared = thing_look(materials, dice)
            looks += [piled(shared, thing_look(materials, dice), dice) for _ in range(KIND_SIZE)]
        else:
            label = dice.choice(labels) if labels and dice.chance(0.85) else None
            looks += [thing_look(materials, dice, label) for _ in range(KIND_SIZE)]
    return [_sitting(materials, look, dice) for look in looks[:count]]


def _sitting(materials: Materials, look: Look, dice: Dice) -> Sitting:
    long_side = dice.spread(30, 150)
    first, second = (
        _portrait(materials, look, long_side * dice.spread(0.85, 1.2), dice) for _ in range(2)
    )
    return Sitting(first, second, np.array(LABELS.index(look.label)))


def _portrait(materials: Materials, look: Look, long_side: float, dice: Dice) -> Array:
    sprite = sprites.pose(look, long_side, 0.55, dice)
    if dice.chance(0.3 if look.label == PERSON else 0.08):
        sprite = sprites.tucked_under(sprite, dice)
    size = Size(*(side + 12 for side in Size.of(sprite.alpha)))
    picture = dice.patch(dice.choice(materials.cabins).picture, size, least=0.08)
    sprite = sprite.centred_on(size.width / 2, size.height / 2)
    ids = np.zeros(size[::-1], np.uint8)
    sprites.cast_shadow(picture, sprite, sprites.Shadow.random(dice))
    sprites.paste(picture, ids, sprites.lit_for(sprite, picture, False, dice), 1)

    soft = cv2.GaussianBlur(ids.astype(np.float32), (0, 0), dice.spread(0.6, 2.2))
    region = soft > (dice.uniform(0.3, 0.5) + 0.1 * dice.waves(size, 5)).clip(0.1)
    if dice.chance(0.15):
        region &= dice.waves(size, dice.randint(4, 9)) < 1
    return portrait(picture, region if region.any() else ids >= 0, dice.randrange(4))
