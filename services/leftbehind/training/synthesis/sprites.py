"""Poses a thing, and lays it into a picture with its shadow."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from leftbehind.models.labels import PERSON
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.training.synthesis.looks import Look
from leftbehind.vision.boxes import Box
from leftbehind.vision.types import Array, Picture, Plane, Size


@dataclass(frozen=True)
class Shadow:
    """How things in one photo shade what they lie on. Lengths are shares of a thing's size."""

    dx: float
    dy: float
    softness: float
    depth: float

    @classmethod
    def random(cls, dice: Dice) -> "Shadow":
        reach = dice.choice([0.02, 0.05, 0.1, 0.2])
        depth = dice.uniform(0.1, 0.7) * dice.chance(0.85)
        return cls(dice.gauss(0, reach), dice.gauss(0.02, reach), dice.spread(0.02, 0.25), depth)


@dataclass(frozen=True)
class Sprite:
    # Premultiplied, from 0 to 255, with alpha from 0 to 1.
    colour: Array
    alpha: Plane
    left: int = 0
    top: int = 0
    # Below 1 for glass and clear plastic.
    opacity: float = 1

    @property
    def box(self) -> Box:
        return Box.whole(Size.of(self.alpha)).shifted(self.left, self.top)

    def centred_on(self, x: float, y: float) -> "Sprite":
        height, width = self.alpha.shape
        return replace(self, left=round(x - width / 2), top=round(y - height / 2))


def pose(
    look: Look, long_side: float, softness: float, dice: Dice, turn: float | None = None
) -> Sprite:
    """Turns, tilts and lights a thing. `softness` is the blur, in pixels, of its backdrop."""
    scale = long_side / max(look.rgba.shape[:2])
    rgba = look.rgba
    while scale < 0.5 and min(rgba.shape[:2]) > 3:
        rgba, scale = (
            cv2.resize(rgba, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
            2 * scale,
        )

    upright = turn is not None or dice.chance(0.92 if look.label == PERSON else 0.3)
    if turn is None:
        turn = dice.gauss(0, 0.15) if upright else dice.uniform(0, 6.28)
    linear = scale * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    if look.label == PERSON:
        linear = linear @ np.diag([dice.choice([-1, 1]) * dice.uniform(0.8, 1.1), 1])
    elif not upright:
        linear = np.array([[1, dice.gauss(0, 0.12)], [0, dice.uniform(0.55, 1)]]) @ linear
    size = Size(*(np.abs(linear) @ Size.of(rgba) + 5).astype(int).tolist())
    shift = np.divide(size, 2) - linear @ np.divide(Size.of(rgba), 2)
    posed = cv2.warpAffine(rgba, np.column_stack([linear, shift]), size)
    if dice.chance(0.75):
        posed = cv2.GaussianBlur(posed, (5, 5), softness * dice.uniform(0.6, 1.4))

    colour = cv2.cvtColor(posed, cv2.COLOR_RGBA2RGB).astype(np.float32)
    alpha = posed[..., 3] * np.float32(1 / 255)
    colour *= (1 + dice.waves(size, dice.randint(2, 3)) * dice.uniform(0, 0.15))[..., None]
    if dice.chance(0.3):
        gloss = np.maximum(dice.waves(size, dice.randint(2, 6)) - 0.4, 0) * dice.spread(10, 90)
        colour += (gloss * alpha)[..., None]
    clear = dice.chance(0.4 if look.label == "bottle" else 0.02 * (look.label != PERSON))
    return Sprite(colour, alpha, opacity=dice.uniform(0.15, 0.5) if clear else 1)


def lit_for(sprite: Sprite, picture: Picture, camouflaged: bool, dice: Dice) -> Sprite:
    """Dims a thing to its place or, if camouflaged, gives it nearly the colour of that place."""
    place = picture[sprite.box.intersection(Box.whole(Size.of(picture))).slices]
    if not place.size:
        return sprite
    around = np.array(cv2.mean(place)[:3])
    if camouflaged:
        own = np.array(cv2.sumElems(sprite.colour)[:3]) / max(float(sprite.alpha.sum()), 1)
        step = dice.choice([-1, 1]) * (5 + dice.uniform(0.08, 0.35) * around.mean())
        gain = (np.maximum(around + step, 6) / (own + 1)).clip(0.05, 3)
    else:
        level = min(0.35 + around.mean() / 170, 1.05) * dice.spread(0.7, 1.2)
        gain = level * ((around + 30) / (around.mean() + 30)) ** dice.uniform(0, 0.5)
    return replace(sprite, colour=sprite.colour * gain.astype(np.float32))


def tucked_under(sprite: Sprite, dice: Dice) -> Sprite:
    """Hides part of a thing behind a curved edge, as a seat would, and shades it towards there."""
    size = Size.of(sprite.alpha)
    rows, columns = np.indices(size[::-1], np.float32)
    turn = dice.uniform(0, 6.28)
    depth = (columns - size.width / 2) * float(np.cos(turn))
    depth += (rows - size.height / 2) * float(np.sin(turn))
    depth += min(size) * (dice.uniform(0, 0.3) + 0.04 * dice.waves(size, 3))
    shown = depth.clip(0, 1)
    shade = shown * (dice.uniform(0.4, 1) + depth / (0.4 * max(size))).clip(0, 1)
    return replace(sprite, colour=sprite.colour * shade[..., None], alpha=sprite.alpha * shown)


def cast_shadow(picture: Picture, sprite: Sprite, shadow: Shadow) -> None:
    long_side = max(sprite.alpha.shape)
    blur = 2 * round(shadow.softness * long_side / 2) + 3
    soft = cv2.copyMakeBorder(sprite.alpha, blur, blur, blur, blur, cv2.BORDER_CONSTANT)
    soft = cv2.blur(cv2.blur(soft, (blur, blur)), (blur, blur))
    left = sprite.left - blur + round(shadow.dx * long_side)
    top = sprite.top - blur + round(shadow.dy * long_side)
    there, here = _overlap(Box.whole(Size.of(soft)).shifted(left, top), picture)
    if there.area:
        light = 1 - soft[here.slices] * (shadow.depth * sprite.opacity)
        picture[there.slices] = cv2.multiply(
            picture[there.slices], cv2.merge([light] * 3), dtype=cv2.CV_8U
        )


def paste(picture: Picture, ids: Plane, sprite: Sprite, index: int) -> None:
    """Draws the thing, and marks its pixels in `ids`."""
    there, here = _overlap(sprite.box, picture)
    if not there.area:
        return
    colour, alpha = sprite.colour[here.slices], sprite.alpha[here.slices]
    ids[there.slices][alpha > 0.5] = index
    if sprite.opacity < 1:
        # A clear thing shows by its rim, its highlights and the edges of its label.
        levels = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
        edges = np.abs(levels - cv2.blur(levels, (5, 5))) / 30 + 2 * (
            alpha - cv2.blur(alpha, (5, 5))
        )
        solid = (sprite.opacity + edges).clip(0, 1)
        colour, alpha = colour * solid[..., None], alpha * solid
    picture[there.slices] = to_bytes(picture[there.slices] * cv2.merge([1 - alpha] * 3) + colour)


def _overlap(box: Box, picture: Picture) -> tuple[Box, Box]:
    """The part of a box inside the picture, in the picture's pixels and in the box's own."""
    there = box.intersection(Box.whole(Size.of(picture)))
    return there, there.shifted(-box.x1, -box.y1)
