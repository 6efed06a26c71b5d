"""Draws the actors of a made-up ride into its two pictures, and labels them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from leftbehind.models.labels import LABELS, PERSON
from leftbehind.training.synthesis import disturbances, sprites
from leftbehind.training.synthesis.backdrops import Backdrop
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.looks import Look
from leftbehind.training.synthesis.sprites import Shadow, Sprite
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Picture, Plane

# Counting the backdrop, which has index 0.
MOST_THINGS = 20


class Role(IntEnum):
    STAYS = 0
    ADDED = 1
    REMOVED = 2
    PERSON = 3
    # Not labelled, or there before but so well hidden that nobody could tell it from a new thing.
    UNKNOWN = 4


class Composition(NamedTuple):
    before: Picture
    after: Picture
    # Which thing each pixel shows, as an index into the tables below.
    before_ids: Plane
    after_ids: Plane
    roles: Array
    labels: Array
    # In the after picture.
    boxes: Array
    areas: Array


@dataclass(frozen=True)
class Actor:
    look: Look
    role: Role
    before: Sprite | None
    after: Sprite | None


def draw(
    scene: Backdrop, actors: Sequence[Actor], ids: Array, zoom: float, dice: Dice
) -> Composition:
    """`ids` holds the planes of before and after, with any actor that the scene already shows."""
    indexed = dict(enumerate(actors, 1))
    before_ids, after_ids = ids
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
        disturbances.burn_in_clock(scene, zoom, dice)
    before = scene.before
    if dice.chance(0.65):
        before, before_ids = disturbances.shake(before, before_ids, zoom, dice)
    tables = _tables(indexed, before_ids, after_ids)
    return Composition(before, scene.after, before_ids, after_ids, *tables)


def _tables(
    indexed: dict[int, Actor], before_ids: Plane, after_ids: Plane
) -> tuple[Array, Array, Array, Array]:
    roles, labels = np.zeros((2, MOST_THINGS), np.int64)
    boxes = np.zeros((MOST_THINGS, 4), np.float32)
    shown_before, areas = (
        cv2.calcHist([ids], [0], None, [MOST_THINGS], [0, MOST_THINGS]).ravel()
        for ids in (before_ids, after_ids)
    )
    for index, actor in indexed.items():
        hidden = actor.role == Role.STAYS and shown_before[index] < 0.2 * areas[index]
        roles[index] = Role.UNKNOWN if hidden else actor.role
        labels[index] = LABELS.index(actor.look.label)
        boxes[index] = bounds(after_ids == index)
    return roles, labels, boxes, areas
