"""Decides what happens during a made-up ride, and composes its two pictures and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from leftbehind.models.labels import LABELS, PERSON
from leftbehind.training.materials import Materials
from leftbehind.training.synthesis import disturbances, sprites
from leftbehind.training.synthesis.backdrops import Backdrop, backdrop, views
from leftbehind.training.synthesis.dice import Dice, blend
from leftbehind.training.synthesis.looks import Look, any_person, person_look
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.regions import bounds, grown
from leftbehind.vision.types import Array, Picture, Plane, Size

# Index 0 is the backdrop, and the next two are the subjects: the first thing that appeared and
# the first that was removed.
APPEARED_SUBJECT, REMOVED_SUBJECT = 1, 2
MOST_THINGS = 16
FIRST_LOOK_FRAME_PX = 384


class Role(IntEnum):
    STAYS = 0
    ADDED = 1
    REMOVED = 2
    PERSON = 3
    # Was there before, but so well hidden that nobody could tell it from a new thing.
    UNCOVERED = 4


@dataclass(frozen=True)
class Framing:
    size: Size
    # The range of lengths that the whole cabin's long side would have at this scale.
    frame_px: tuple[float, float]
    thing_px: tuple[float, float]
    # A close-up has its subject near the middle, usually at the size that refine frames it.
    close_up: bool
    events: Mapping[str, float]


_RIDES = {
    "nothing": 22,
    "add": 34,
    "remove": 12,
    "replace": 12,
    "nudge": 4,
    "turn": 3,
    "person": 13,
}
WHOLE_CABIN = Framing(Size(320, 256), (330, 560), (11, 140), False, _RIDES)
CLOSE_UP = Framing(Size(192, 192), (280, 1200), (20, 170), True, _RIDES)
PORTRAIT = Framing(Size(160, 160), (240, 1000), (24, 130), True, {"add": 88, "person": 12})


class Composition(NamedTuple):
    before: Picture
    after: Picture
    # Which thing each pixel shows, as an index into the tables below.
    before_ids: Plane
    after_ids: Plane
    roles: Array
    labels: Array
    identities: Array
    # In the after picture.
    boxes: Array
    areas: Array


@dataclass(frozen=True)
class _Actor:
    look: Look
    role: Role
    before: Sprite | None
    after: Sprite | None


def compose(
    materials: Materials, looks: Sequence[Look], framing: Framing, dice: Dice
) -> Composition:
    return _Composer(materials, looks, framing, dice).compose()


class _Composer:
    def __init__(
        self, materials: Materials, looks: Sequence[Look], framing: Framing, dice: Dice
    ) -> None:
        self.materials, self.framing, self.dice = materials, framing, dice
        self.looks = looks
        self.frame_px = dice.spread(*framing.frame_px)
        self.zoom = self.frame_px / FIRST_LOOK_FRAME_PX
        self.scene = backdrop(materials, framing.size, self.frame_px, dice)
        self.actors: list[_Actor] = []
        self.places: list[tuple[float, float, float]] = []
        self.after_ids = np.zeros(framing.size[::-1], np.uint8)

    def compose(self) -> Composition:
        dice = self.dice
        event = dice.weighted(self.framing.events)
        if event == "person" and self.materials.people and dice.chance(0.2):
            self._use_real_passenger()
        else:
            self._disturb_cabin()
            self._act(event)
        further = {"stay": 6, "add": 2.5 * (event in ("add", "replace", "person")), "remove": 1.2}
        for _ in range(dice.choice([0, 0, 1, 1, 2, 3, 5])):
            self._act(dice.weighted(further | {"nudge": 0.7, "shadow": 0.9, "leave": 0.1}))
        return self._draw()

    def _disturb_cabin(self) -> None:
        scene, dice = self.scene, self.dice
        if scene.is_cabin and dice.chance(0.7):
            disturbances.change_street(scene, self.materials, self.zoom, dice)
        if scene.is_cabin and dice.chance(0.16):
            disturbances.shift_belt(scene, self.zoom, dice)
        if dice.chance(0.15):
            disturbances.shift_part(dice.choice([scene.before, scene.after]), self.zoom, dice)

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
        self.after_ids[person] = APPEARED_SUBJECT
        self.actors.append(_Actor(Look(rgba, PERSON, -1), Role.PERSON, None, None))

    def _act(self, event: str) -> None:
        dice = self.dice
        if event in ("person", "leave"):
            self._act_passenger(stays=event == "person")
            return
        if event == "nothing":
            return
        twin = self.actors and self.actors[0].look.label != PERSON and dice.chance(0.06)
        look = self.actors[0].look if twin else dice.choice(self.looks)
        x, y, long_side = self._place(look)
        sprite = self._posed(look, x, y, long_side)
        if event == "shadow":
            shadow = Shadow(0, 0, dice.spread(0.03, 0.2), dice.uniform(0.2, 0.7))
            sprites.cast_shadow(dice.choice([self.scene.before, self.scene.after]), sprite, shadow)
        elif event == "stay":
            self.actors.append(_Actor(look, Role.STAYS, sprite, sprite))
        elif event == "nudge":
            dx, dy = (round(dice.uniform(-0.13, 0.13) * min(sprite.alpha.shape)) for _ in range(2))
            nudged = replace(sprite, left=sprite.left + dx, top=sprite.top + dy)
            self.actors.append(_Actor(look, Role.STAYS, sprite, nudged))
        elif event == "remove":
            self.actors.append(_Actor(look, Role.REMOVED, sprite, None))
        else:
            self.actors.append(_Actor(look, Role.ADDED, None, sprite))
        if event in ("replace", "turn"):
            old = look if event == "turn" else dice.choice(self.looks)
            reach = dice.uniform(0.35, 0.8) if old is look else dice.uniform(0, 0.4)
            bearing = dice.uniform(0, 6.28)
            x, y = x + reach * long_side * np.cos(bearing), y + reach * long_side * np.sin(bearing)
            resized = long_side * (1 if old is look else dice.spread(0.6, 1.6))
            self.actors.append(_Actor(old, Role.REMOVED, self._posed(old, x, y, resized), None))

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
        sprite = sprites.lit_for(sprite.centred_on(x, y), self.scene.after, False, dice)
        if not stays:
            self.actors.append(_Actor(look, Role.REMOVED, sprite, None))
            return
        earlier = sprite.centred_on(
            x + dice.choice([-1, 1]) * dice.uniform(0.04, 0.3) * tall, y + 3
        )
        self.actors.append(
            _Actor(look, Role.PERSON, earlier if dice.chance(0.15) else None, sprite)
        )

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
        return sprites.lit_for(sprite, self.scene.after, dice.chance(0.12), dice)

    def _indexed(self) -> dict[int, _Actor]:
        indexed: dict[int, _Actor] = {}
        subjects = {
            Role.ADDED: APPEARED_SUBJECT,
            Role.PERSON: APPEARED_SUBJECT,
            Role.REMOVED: REMOVED_SUBJECT,
        }
        for spare, actor in enumerate(self.actors, REMOVED_SUBJECT + 1):
            index = subjects.get(actor.role, spare)
            indexed[spare if index in indexed else index] = actor
        return indexed

    def _draw(self) -> Composition:
        dice, scene, indexed = self.dice, self.scene, self._indexed()
        before_ids, after_ids = np.zeros_like(self.after_ids), self.after_ids
        # A real pair's light differs, and things that stay must follow it.
        relight = (np.add(cv2.mean(scene.before), 8) / np.add(cv2.mean(scene.after), 8))[:3]
        after_shadow = Shadow.random(dice)
        before_shadow = after_shadow if dice.chance(0.6) else Shadow.random(dice)
        depths = {i: dice.random() + 0.7 * (a.look.label == PERSON) for i, a in indexed.items()}
        for index in sorted(indexed, key=depths.__getitem__):
            actor = indexed[index]
            if actor.before is not None:
                lit = replace(actor.before, colour=actor.before.colour * relight.astype(np.float32))
                sprites.cast_shadow(scene.before, lit, before_shadow)
                sprites.paste(scene.before, before_ids, lit, index)
            if actor.after is not None:
                sprites.cast_shadow(scene.after, actor.after, after_shadow)
                sprites.paste(scene.after, after_ids, actor.after, index)
        if dice.chance(0.1):
            disturbances.burn_in_clock(scene, self.zoom, dice)
        before = scene.before
        if dice.chance(0.65):
            before, before_ids = disturbances.shake(before, before_ids, self.zoom, dice)
        tables = _tables(indexed, before_ids, after_ids)
        return Composition(before, scene.after, before_ids, after_ids, *tables)


def _tables(
    indexed: dict[int, _Actor], before_ids: Plane, after_ids: Plane
) -> tuple[Array, Array, Array, Array, Array]:
    roles, labels = np.zeros((2, MOST_THINGS), np.int64)
    identities = np.full(MOST_THINGS, -1)
    boxes = np.zeros((MOST_THINGS, 4), np.float32)
    shown_before, areas = (
        cv2.calcHist([ids], [0], None, [MOST_THINGS], [0, MOST_THINGS]).ravel()
        for ids in (before_ids, after_ids)
    )
    for index, actor in indexed.items():
        hidden = actor.role == Role.STAYS and shown_before[index] < 0.2 * areas[index]
        roles[index] = Role.UNCOVERED if hidden else actor.role
        labels[index] = LABELS.index(actor.look.label)
        boxes[index] = bounds(after_ids == index)
        sprite = actor.after or actor.before
        shown = max(areas[index], shown_before[index])
        if sprite is not None and shown > 0.6 * sprite.alpha.sum():
            identities[index] = actor.look.identity
    return roles, labels, identities, boxes, areas
