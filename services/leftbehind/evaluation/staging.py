"""Stages one camera's view of a made-up ride, and photographs it."""

import zlib
from dataclasses import replace

import cv2
import numpy as np
import torch

from leftbehind.training.materials import Cabin, Materials
from leftbehind.training.synthesis import sprites
from leftbehind.training.synthesis.backdrops import Backdrop
from leftbehind.training.synthesis.camera import photograph
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.light import Conditions
from leftbehind.training.synthesis.looks import Look
from leftbehind.training.synthesis.shapes import drawn_thing
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Array, Picture, Size

SIZE = Size(640, 480)
ZOOM = SIZE.width / 384
# Even so, each photo gets its own fall of light, exposure, colour cast, sharpness and noise.
CALM = Conditions(0, 0, 0, 0.1, 0, 0, 0, mild=0, same_light=0, both_infrared=0)


def dice_for(name: str, number: int) -> Dice:
    return Dice(zlib.crc32(f"{name} {number}".encode()))


class Stage:
    def __init__(self, materials: Materials, cabin: Cabin, dice: Dice) -> None:
        self.materials, self.dice = materials, dice
        picture = resize(cabin.picture, SIZE)
        self.scene = Backdrop(picture.copy(), picture.copy(), resize(cabin.windows, SIZE))
        self.conditions = CALM
        self.camera_shake = 0.5
        # 255 on what was left.
        self.mask = np.zeros(SIZE[::-1], np.uint8)
        self.labels: list[str] = []

    def look(self, label: str | None = None) -> Look:
        objects = self.materials.objects or [drawn_thing(self.materials, self.dice)]
        return Look.of(self.dice.choice([o for o in objects if o.label == label] or objects))

    def spot(self, across: tuple[float, float] = (0.1, 0.9)) -> tuple[float, float]:
        return self.dice.uniform(*across) * SIZE.width, self.dice.uniform(0.45, 0.9) * SIZE.height

    def posed(self, look: Look, at: tuple[float, float], long_side: float | None = None) -> Sprite:
        sprite = sprites.pose(look, long_side or self.dice.spread(45, 170), 0.5, self.dice)
        return sprites.lit_for(sprite.centred_on(*at), self.scene.after, False, self.dice)

    def put(self, sprite: Sprite, before: bool, after: bool, label: str = "") -> None:
        shadow, unlabelled = Shadow.random(self.dice), np.zeros_like(self.mask)
        for photo, shown in ((self.scene.before, before), (self.scene.after, after)):
            if shown:
                sprites.cast_shadow(photo, sprite, shadow)
                sprites.paste(photo, self.mask if label else unlabelled, sprite, 255)
        self.labels += [label] if label else []

    def leave(self, look: Look, sprite: Sprite | None = None) -> None:
        self.put(sprite or self.posed(look, self.spot()), False, True, look.label)

    def light(self, **often: float) -> None:
        self.conditions = replace(self.conditions, **often)  # type: ignore[arg-type]

    def shoot(self) -> tuple[Picture, Picture]:
        dice, shake = self.dice, self.camera_shake
        knock: Array = cv2.getRotationMatrix2D((320, 240), dice.gauss(0, 0.12 * shake), 1)
        knock[:, 2] += dice.arrays.normal(0, shake, 2)
        before = cv2.warpAffine(self.scene.before, knock, SIZE, borderMode=cv2.BORDER_REFLECT)
        # Pairs are made side by side in forked processes, where a thread pool would hang.
        torch.set_num_threads(1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(dice.getrandbits(32))
            pair = (torch.from_numpy(picture)[None] for picture in (before, self.scene.after))
            first, second = photograph(next(pair), next(pair), self.conditions)
        return first[0].numpy(), second[0].numpy()
