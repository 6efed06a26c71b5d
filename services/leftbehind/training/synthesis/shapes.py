"""Drawn things, for the kinds that product photos lack: slabs, boxes, cans, heaps and cords."""

from itertools import pairwise

import cv2
import numpy as np

from leftbehind.models.labels import UNKNOWN
from leftbehind.training.materials import CutOut, Materials, tight
from leftbehind.training.synthesis.backdrops import any_photo, surface
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.vision.photos import blend
from leftbehind.vision.types import Array, Picture, Plane, Size

SIDE = 192
CANVAS = Size(SIDE, SIDE)


def drawn_thing(materials: Materials, dice: Dice) -> CutOut:
    draw = dice.weighted({_phone: 2, _box: 3, _can: 2, _heap: 2, _lump: 2, _keys: 2, _cord: 1})
    return draw(materials, dice)


def print_for(materials: Materials, size: Size, dice: Dice) -> Picture:
    """Something that a thing's surface might show."""
    kind = dice.weighted({"material": 4, "product": 4, "photo": 1, "lettering": 2})
    if kind == "photo":
        return dice.patch(any_photo(materials, dice), size, least=0.05)
    picture = surface(size, dice)
    if kind == "product" and materials.objects:
        product = dice.patch(dice.choice(materials.objects).rgba, size, least=0.4)
        return blend(picture, product[..., :3].copy(), product[..., 3].astype(np.float32) / 255)
    for _ in range(dice.randint(1, 5) if kind == "lettering" else 0):
        word = "".join(dice.choices("ABCEGKMORSTaeinorst 0128", k=dice.randint(3, 9)))
        at = dice.randrange(size.width // 3 + 1), dice.randrange(size.height)
        ink = dice.colour().tolist()
        cv2.putText(picture, word, at, dice.choice([0, 2]), dice.uniform(0.4, 1.6), ink, 2)
    return picture


def rounded_box(size: Size, radius: int) -> Plane:
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    core = (radius, radius), (width - 1 - radius, height - 1 - radius)
    cv2.rectangle(mask, *core, (255,), cv2.FILLED)
    return cv2.rectangle(mask, *core, (255,), 2 * radius - 1, cv2.LINE_AA)


def drawn_seat(materials: Materials, dice: Dice) -> CutOut:
    """Seen from the front, a seat has shoulders and a head."""
    size = Size(dice.randint(90, 135), SIDE)
    rest = Size(dice.randint(40, 64), dice.randint(34, 54))
    shoulders, left = rest.height + dice.randint(-5, 7), (size.width - rest.width) // 2
    alpha = np.zeros(size[::-1], np.uint8)
    alpha[shoulders:] = rounded_box(Size(size.width, SIDE - shoulders), dice.randint(16, 40))
    alpha[: rest.height, left : left + rest.width] |= rounded_box(rest, dice.randint(9, 16))
    dome = cv2.GaussianBlur(
        alpha / np.float32(255), (0, 0), dice.uniform(3, 9), borderType=cv2.BORDER_CONSTANT
    )
    shade = 0.3 + 0.75 * dome + cv2.Sobel(dome, -1, 1, 0) * dice.uniform(-1, 1)
    for post in (left + rest.width // 4, left + 3 * rest.width // 4):
        alpha[rest.height // 2 : shoulders + 2, post - 1 : post + 2] = 255
    cover = dice.patch(dice.choice(materials.cabins).picture, size, least=0.1)
    cover = cv2.addWeighted(cover, 0.5, surface(size, dice), dice.uniform(0.1, 0.5), 0)
    return CutOut(np.dstack([to_bytes(cover * shade[..., None]), alpha]), UNKNOWN)


def _cut_out(colours: Array, alpha: Plane, label: str = UNKNOWN) -> CutOut:
    return CutOut(tight(np.dstack([to_bytes(colours), alpha])), label)


def _phone(materials: Materials, dice: Dice) -> CutOut:
    size = Size(round(SIDE * dice.uniform(0.45, 0.53)), SIDE)
    alpha = rounded_box(size, dice.randint(7, 16))
    case = dice.colour() if dice.chance(0.5) else np.full(3, dice.uniform(15, 80), np.float32)
    body = np.empty((*size[::-1], 3), np.float32)
    body[:] = case
    if dice.chance(0.6):
        rim = np.ones((dice.randint(4, 9),) * 2, np.uint8)
        screen = cv2.erode(alpha, rim, borderValue=(0,)) > 127
        mirrored = dice.patch(any_photo(materials, dice), size) * dice.spread(0.02, 0.5)
        body[screen] = cv2.blur(mirrored, (5, 5))[screen] + dice.uniform(4, 25)
    else:
        cv2.rectangle(body, (9, 9), (dice.randint(28, 46), 48), (case * 0.7).tolist(), cv2.FILLED)
        for lens in ((19, 19), (19, 38)):
            cv2.circle(body, lens, 7, (12, 12, 16), cv2.FILLED, cv2.LINE_AA)
    return _cut_out(body, alpha, "phone")


def _box(materials: Materials, dice: Dice) -> CutOut:
    """Three faces of a carton, from flat as a sheet to deep as a cube."""
    turn = dice.uniform(0.1, 1.45)
    edges = np.array([[np.cos(turn), -0.6 * np.sin(turn)], [-np.sin(turn), -0.6 * np.cos(turn)]])
    edges = np.vstack([edges * dice.arrays.uniform(0.3, 1, (2, 1)), [0, dice.spread(0.03, 1.3)]])
    reach = np.maximum(edges, 0).sum(0) - np.minimum(edges, 0).sum(0)
    edges *= (SIDE - 4) / reach.max()
    corner = 2 - np.minimum(edges, 0).sum(0)
    rgba = np.zeros((SIDE, SIDE, 4), np.uint8)
    face = print_for(materials, Size(96, 96), dice)
    for first, second in ((0, 1), (0, 2), (1, 2)):
        face = face if dice.chance(0.6) else print_for(materials, Size(96, 96), dice)
        lit = np.dstack(
            [to_bytes(face * dice.uniform(0.55, 1.1)), np.full((96, 96), 255, np.uint8)]
        )
        placing = np.column_stack([edges[first] / 94, edges[second] / 94, corner])
        rgba = np.maximum(rgba, cv2.warpAffine(lit, placing, CANVAS))
    return CutOut(tight(rgba), UNKNOWN)


def _can(materials: Materials, dice: Dice) -> CutOut:
    half, lid = dice.randint(26, 90), dice.uniform(0.2, 0.9)
    dip = min(round(half * lid), 70)
    size = Size(2 * half + 1, SIDE)
    top, bottom = (half, dip), (half, SIDE - 1 - dip)
    alpha = np.zeros(size[::-1], np.uint8)
    alpha[dip : SIDE - dip] = 255
    for centre in (top, bottom):
        cv2.ellipse(alpha, centre, (half, dip), 0, 0, 360, (255,), cv2.FILLED, cv2.LINE_AA)
    roundness = 0.5 + 0.55 * np.cos(np.linspace(-1.3, 1.3, size.width) + dice.uniform(-0.4, 0.4))
    body = to_bytes(print_for(materials, size, dice) * roundness[:, None])
    lid_colour = dice.colour()
    for inset, shade in ((0, 1.0), (4, dice.uniform(0.5, 1))):
        axes, colour = (half - inset, max(1, dip - inset)), (lid_colour * shade).tolist()
        cv2.ellipse(body, top, axes, 0, 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
    return _cut_out(body, alpha)


def _blob(dice: Dice) -> Plane:
    rows, columns = np.indices(CANVAS, np.float32) * (2 / SIDE) - 1
    height = 0.55 - rows**2 - (columns * dice.uniform(1, 1.7)) ** 2
    height += 0.13 * dice.waves(CANVAS, dice.randint(4, 8))
    height[SIDE // 2 - 8 : SIDE // 2 + 8, SIDE // 2 - 8 : SIDE // 2 + 8] = 1
    return to_bytes(height * 12000)


def _heap(materials: Materials, dice: Dice) -> CutOut:
    """Crumpled cloth, shaded by its folds."""
    folds = sum(
        np.abs(dice.waves(CANVAS, count, max(2, count // 2))) * (6 / count)
        for count in (dice.randint(4, 7), dice.randint(8, 16))
    )
    slope = cv2.Sobel(cv2.blur(np.asarray(folds), (3, 3)), -1, 1, 0) * dice.uniform(0.3, 0.9)
    shade = (0.55 + 0.4 * np.minimum(folds, 1.2) + slope).clip(0.2, 1.5)
    return _cut_out(surface(CANVAS, dice) * shade[..., None], _blob(dice), "clothing")


def _lump(materials: Materials, dice: Dice) -> CutOut:
    """A solid of no known kind, such as a tool or a part."""
    alpha = _blob(dice) if dice.chance(0.4) else np.zeros(CANVAS, np.uint8)
    joints = dice.arrays.integers(25, SIDE - 25, (dice.randint(3, 5), 2)).tolist()
    for start, end in pairwise(joints):
        cv2.line(alpha, start, end, (255,), dice.randint(12, 48), cv2.LINE_AA)
    dome = cv2.GaussianBlur(alpha.astype(np.float32) / 255, (0, 0), dice.uniform(2, 6))
    shade = 0.55 + 0.45 * dome + cv2.Sobel(dome, -1, 0, 1) * dice.uniform(0.2, 0.9)
    return _cut_out(print_for(materials, CANVAS, dice) * shade[..., None], alpha)


def _keys(materials: Materials, dice: Dice) -> CutOut:
    """A few keys fanned out from a ring, one of them perhaps with a plastic fob."""
    rgba, hub = np.zeros((SIDE, SIDE, 4), np.uint8), np.full(2, SIDE / 2)
    radius, heading = dice.randint(9, 18), dice.uniform(0, 6.28)

    def metal() -> tuple[float, ...]:
        level = dice.uniform(90, 235)
        return (*(level * np.array(dice.choice([(1, 1, 1), (1, 1, 1), (1, 0.82, 0.45)]))), 255)

    cv2.circle(rgba, hub.astype(int).tolist(), radius, metal(), 3, cv2.LINE_AA)
    for _ in range(dice.randint(1, 5)):
        heading += dice.spread(0.25, 2.8)
        along = np.array([np.cos(heading), np.sin(heading)])
        bow, neck, tip = ((hub + along * (radius + r)).astype(int).tolist() for r in (10, 26, 72))
        steel = metal()
        cv2.line(rgba, bow, tip, steel, dice.randint(6, 10), cv2.LINE_AA)
        cv2.circle(rgba, bow, dice.randint(11, 16), steel, cv2.FILLED, cv2.LINE_AA)
        if dice.chance(0.3):
            plastic = dice.colour() if dice.chance(0.3) else np.full(3, dice.uniform(15, 60))
            end = dice.choice([neck, tip])
            cv2.line(rgba, bow, end, (*plastic.tolist(), 255), dice.randint(22, 32), cv2.LINE_AA)
    return _cut_out(
        rgba[..., :3] * (1 + 0.15 * dice.waves(CANVAS, 20))[..., None], rgba[..., 3], "keys"
    )


def _cord(materials: Materials, dice: Dice) -> CutOut:
    """A charging cable, a strap or, when nearly straight, a pen."""
    headings = np.cumsum(dice.waves(Size(120, 1), 6, 1)[0] * dice.spread(0.003, 0.3))
    points = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0)
    points = (points - points.min(0)) * ((SIDE - 24) / np.ptp(points, axis=0).max()) + 12
    alpha, path, width = np.zeros(CANVAS, np.uint8), points.astype(np.int32), dice.randint(5, 12)
    cv2.polylines(alpha, [path], False, (255,), width, cv2.LINE_AA)
    cv2.polylines(alpha, [path[:7], path[-5:]], False, (255,), width + 6, cv2.LINE_AA)
    return _cut_out(surface(CANVAS, dice), alpha)
