"""Decides what happens during a made-up ride."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.training.masks import ADDED, EITHER
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import disturbances, sprites
from leftbehind.training.synthesis.backdrops import Backdrop, backdrop, views, window_view
from leftbehind.training.synthesis.composition import MOST_THINGS, Actor, Composition, Role, draw
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.framings import DETECTOR_VIEW, Framing
from leftbehind.training.synthesis.looks import Look, any_person, person_look, thing_look
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.photos import blend
from leftbehind.vision.regions import bounds, components, grown

FIRST_LOOK_FRAME_PX = 384
LABELLED_SHARE = 0.4


def compose(framing: Framing, materials: Materials, count: int, dice: Dice) -> list[Composition]:
    # Looks are slow to make, so a batch shares a few.
    looks = [thing_look(materials, dice) for _ in range(max(6, count * 2 // 3))]
    return [_Composer(materials, looks, framing, dice).compose() for _ in range(count)]


class _Composer:
    def __init__(
        self, materials: Materials, looks: Sequence[Look], framing: Framing, dice: Dice
    ) -> None:
        self.materials, self.framing, self.dice = materials, framing, dice
        self.looks = looks
        self.frame_px = dice.spread(*framing.frame_px)
        self.zoom = self.frame_px / FIRST_LOOK_FRAME_PX
        self.scene = backdrop(materials, framing.size, self.frame_px, dice)
        self.actors: list[Actor] = []
        self.places: list[tuple[float, float, float]] = []
        self.ids = np.zeros((2, *framing.size[::-1]), np.uint8)

    def compose(self) -> Composition:
        dice = self.dice
        event = dice.weighted(self.framing.events)
        if (
            self.materials.labelled
            and self.framing != DETECTOR_VIEW
            and dice.chance(LABELLED_SHARE)
        ):
            self._use_labelled_pair()
        elif event == "decoy":
            self._stage_decoy()
        elif event == "person" and self.materials.people and dice.chance(0.2):
            self._use_real_passenger()
        else:
            self._disturb_cabin()
            self._act(event)
        further = {"stay": 6, "add": 2.5 * (event in ("add", "replace", "person")), "remove": 1.2}
        for _ in range(dice.choice([0, 0, 1, 1, 2, 3, 5])):
            self._act(dice.weighted(further | {"nudge": 0.7, "shadow": 0.9, "leave": 0.1}))
        if event not in ("nothing", "decoy") and dice.chance(self.framing.trinkets):
            for _ in range(dice.randint(1, 4)):
                self._scatter_trinket()
        return draw(self.scene, self.actors, self.ids, self.zoom, dice)

    def _scatter_trinket(self) -> None:
        """Small things are the hardest to see and cover few pixels, so a pair gets several."""
        dice, (width, height) = self.dice, self.framing.size
        x, y = dice.randrange(width), dice.randrange(height)
        if self.scene.windows[y, x] or len(self.actors) >= MOST_THINGS - 4:
            return
        look = dice.choice(self.looks)
        sprite = self._posed(look, x, y, dice.uniform(11, 24) * self.zoom)
        role = dice.weighted({Role.ADDED: 7, Role.STAYS: 2, Role.REMOVED: 1})
        shown = (None if role == absent else sprite for absent in (Role.ADDED, Role.REMOVED))
        self.actors.append(Actor(look, role, *shown))

    def _disturb_cabin(self) -> None:
        scene, dice = self.scene, self.dice
        if scene.is_cabin and dice.chance(0.7):
            disturbances.change_street(scene, self.materials, self.zoom, dice)
        if scene.is_cabin and dice.chance(0.16):
            disturbances.shift_belt(scene, self.zoom, dice)
        if scene.is_cabin and dice.chance(0.09):
            disturbances.shift_mat(scene, self.zoom, dice)
        if dice.chance(0.15):
            disturbances.shift_part(dice.choice([scene.before, scene.after]), self.zoom, dice)

    def _stage_decoy(self) -> None:
        """What the first look most often takes for an item, and the second must dismiss."""
        dice = self.dice
        if dice.chance(0.6):
            self.scene = window_view(self.materials, self.framing.size, self.frame_px, dice)
            disturbances.change_street(self.scene, self.materials, self.zoom, dice)
        else:
            shift = dice.choice([disturbances.shift_belt, disturbances.shift_mat])
            shift(self.scene, self.zoom, dice)

    def _use_labelled_pair(self) -> None:
        dice, size = self.dice, self.framing.size
        example = dice.choice(self.materials.labelled)
        regions = list(components(example.mask == ADDED, MOST_THINGS))
        box = bounds(dice.choice(regions)) if regions and dice.chance(0.8) else None
        focus = None if box is None else np.add(box[:2], box[2:]) / 2
        frame_px = self.frame_px
        if box is not None and self.framing.close_up:
            fitting = (
                dice.uniform(0.45, 0.75) * size.width * max(example.mask.shape) / max(box.size)
            )
            frame_px = min(fitting, self.framing.frame_px[1])
        masks = [(example.mask == level).astype(np.uint8) * 255 for level in (ADDED, EITHER)]
        before, after, added, either = views(
            [example.before, example.after, *masks], size, frame_px, dice, focus=focus
        )
        self.scene = Backdrop(before, after, np.zeros_like(added))
        role = {"added": Role.ADDED, "occupied": Role.PERSON}.get(example.kind, Role.UNKNOWN)
        look = Look(after, PERSON if role == Role.PERSON else UNKNOWN)
        self.actors += [Actor(look, role, None, None), Actor(look, Role.UNKNOWN, None, None)]
        before_ids, after_ids = self.ids
        after_ids[added > 127], after_ids[either > 127] = 1, 2
        # No mask says what was taken away.
        before_ids[:] = 0 if example.kind == "unchanged" else 2

    def _use_real_passenger(self) -> None:
        """A real occupied cabin, against the same photo with seats pasted over the person."""
        dice, size = self.dice, self.framing.size
        (rgba,) = views(
            [max(any_person(self.materials, dice), any_person(self.materials, dice), key=len)],
            size,
            max(size) * 1.3,
            dice,
        )
        after, person = rgba[..., :3].copy(), rgba[..., 3] > 127
        hole = cv2.blur(grown(person, 4).astype(np.float32), (5, 5))
        before = blend(
            after, dice.patch(dice.choice(self.materials.cabins).picture, size, 0.5), hole
        )
        self.scene = Backdrop(before, after, np.zeros(size[::-1], np.uint8))
        self.actors.append(Actor(Look(rgba, PERSON), Role.PERSON, None, None))
        self.ids[1, person] = len(self.actors)

    def _act(self, event: str) -> None:
        dice = self.dice
        if event in ("person", "leave"):
            self._act_passenger(stays=event == "person")
            return
        if event == "nothing":
            return
        pasted = [a.look for a in self.actors if (a.before or a.after) and a.look.label != PERSON]
        look = pasted[0] if pasted and dice.chance(0.06) else dice.choice(self.looks)
        x, y, long_side = self._place(look)
        sprite = self._posed(look, x, y, long_side)
        if event == "shadow":
            shadow = Shadow(0, 0, dice.spread(0.03, 0.2), dice.uniform(0.2, 0.7))
            sprites.cast_shadow(dice.choice([self.scene.before, self.scene.after]), sprite, shadow)
        elif event == "stay":
            self.actors.append(Actor(look, Role.STAYS, sprite, sprite))
        elif event == "nudge":
            dx, dy = (round(dice.uniform(-0.13, 0.13) * min(sprite.alpha.shape)) for _ in range(2))
            nudged = replace(sprite, left=sprite.left + dx, top=sprite.top + dy)
            self.actors.append(Actor(look, Role.STAYS, sprite, nudged))
        elif event == "remove":
            self.actors.append(Actor(look, Role.REMOVED, sprite, None))
        else:
            self.actors.append(Actor(look, Role.ADDED, None, sprite))
        if event in ("replace", "turn"):
            old = look if event == "turn" else dice.choice(self.looks)
            reach = dice.uniform(0.35, 0.8) if old is look else dice.uniform(0, 0.4)
            bearing = dice.uniform(0, 6.28)
            x, y = x + reach * long_side * np.cos(bearing), y + reach * long_side * np.sin(bearing)
            resized = long_side * (1 if old is look else dice.spread(0.6, 1.6))
            self.actors.append(Actor(old, Role.REMOVED, self._posed(old, x, y, resized), None))

    def _act_passenger(self, stays: bool) -> None:
        dice, (width, height) = self.dice, self.framing.size
        if not self.materials.people:
            return
        look = person_look(self.materials, dice)
        tall = height * (
            dice.uniform(0.5, 1.1) if self.framing.close_up else dice.spread(0.22, 1.1)
        )
        sprite = sprites.pose(look, min(tall, 1.6 * len(look.rgba)), 0.5, dice)
        x = width * (dice.gauss(0.5, 0.15) if self.framing.close_up else dice.random())
        y = height * dice.uniform(0.35, 0.7)
        # A straight cut across the waist would give every pasted person away.
        if look.cut_off and dice.chance(0.65):
            y = height - sprite.alpha.shape[0] * dice.uniform(0.25, 0.42)
        elif dice.chance(0.3):
            sprite = sprites.tucked_under(sprite, dice)
        if dice.chance(0.12):
            # Someone on their way out shows no more than a shoulder, an arm or a leg.
            outside = dice.uniform(-0.1, 0.2) * sprite.alpha.shape[1]
            x = dice.choice([-outside, width + outside])
        sprite = sprites.lit_for(sprite.centred_on(x, y), self.scene.after, False, dice)
        if not stays:
            self.actors.append(Actor(look, Role.REMOVED, sprite, None))
            return
        earlier = sprite.centred_on(
            x + dice.choice([-1, 1]) * dice.uniform(0.04, 0.3) * tall, y + 3
        )
        self.actors.append(Actor(look, Role.PERSON, earlier if dice.chance(0.15) else None, sprite))

    def _place(self, look: Look) -> tuple[float, float, float]:
        dice, (width, height) = self.dice, self.framing.size
        long_side = dice.spread(*self.framing.thing_px)
        if dice.chance(0.35 if look.label in ("clothing", "bag") else 0.03):
            long_side = dice.uniform(0.4, 0.95) * width
        subject = self.framing.close_up and not self.places
        if subject and dice.chance(0.55):
            long_side = dice.uniform(0.48, 0.75) * width
        for _ in range(6):
            if subject and dice.chance(0.9):
                x, y = dice.gauss(0.5, 0.07) * width, dice.gauss(0.5, 0.07) * height
            elif self.places and dice.chance(0.45):
                x, y, near = dice.choice(self.places)
                long_side = min(near * dice.spread(0.55, 1.5), 0.8 * width)
                long_side = max(long_side, self.framing.thing_px[0])
                x, y = x + dice.gauss(0, 0.45) * near, y + dice.gauss(0, 0.45) * near
            else:
                x, y = dice.random() * width, dice.random() * height
            spot = int(np.clip(y, 0, height - 1)), int(np.clip(x, 0, width - 1))
            if not self.scene.windows[spot]:
                break
        self.places.append((x, y, long_side))
        return x, y, long_side

    def _posed(self, look: Look, x: float, y: float, long_side: float) -> Sprite:
        dice = self.dice
        sprite = sprites.pose(look, long_side, max(0.45, 0.3 * self.zoom), dice).centred_on(x, y)
        if long_side > 24 and dice.chance(0.1):
            sprite = sprites.tucked_under(sprite, dice)
        return sprites.lit_for(sprite, self.scene.after, dice.chance(0.17), dice)
