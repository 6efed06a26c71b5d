"""What changes in a cabin without anything being left: the street, belts, mats, the clock."""

import cv2
import numpy as np

from leftbehind.training.materials import Materials
from leftbehind.training.synthesis.backdrops import Backdrop, any_photo, surface
from leftbehind.training.synthesis.dice import Dice, to_bytes
from leftbehind.training.synthesis.shapes import drawn_thing, rounded_box
from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import blend
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Picture, Plane, Size


def change_street(scene: Backdrop, materials: Materials, zoom: float, dice: Dice) -> None:
    if scene.windows.mean() < 4:
        if not dice.chance(0.45):
            return
        cut_window(scene, zoom, dice)
        photos = [scene.before, scene.after]
    else:
        photos = dice.sample([scene.before, scene.after], dice.choice([1, 2]))
    box = bounds(scene.windows > 0)
    if min(box.size) < 4:
        return
    cover = cv2.blur(scene.windows[box.slices], (dice.randint(1, 4),) * 2).astype(np.float32) / 255
    street = _street(materials, box.size, dice)
    for photo in photos:
        # A car that has only crept forward sees the same street, shifted.
        crept = np.roll(street, dice.randrange(box.size.width), axis=1)
        street = crept if dice.chance(0.2) else _street(materials, box.size, dice)
        photo[box.slices] = blend(photo[box.slices], street, cover * dice.uniform(0.85, 1))


def cut_window(scene: Backdrop, zoom: float, dice: Dice) -> None:
    """Gives a cabin a framed window high in the picture, behind a headrest or two."""
    width, height = Size.of(scene.after)
    across, down = dice.uniform(70, 260) * zoom, dice.uniform(35, 85) * zoom
    x, bottom = dice.uniform(0, width), dice.uniform(0.12, 0.4 * max(1, zoom**0.7)) * height
    corners = np.array([[-0.4, -1], [0.4, -1], [0.5, 0], [-0.5, 0]])
    corners = (corners + dice.arrays.normal(0, [0.06, 0.15], (4, 2))) * [across, down] + [x, bottom]
    if dice.chance(0.35):
        # A side window: taller, and running off the picture's edge.
        corners = (corners - [x, bottom]) * [0.6, 1.6] + [
            dice.choice([0.05, 0.95]) * width,
            bottom * 1.2,
        ]
    window = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners.astype(np.int32)], (255,))
    window = cv2.threshold(cv2.blur(window, (round(13 * zoom),) * 2), 127, 255, cv2.THRESH_BINARY)[
        1
    ]
    for _ in range(dice.randint(0, 2)):
        centre = round(x + dice.uniform(-0.4, 0.4) * across), round(bottom)
        axes = round(dice.uniform(14, 28) * zoom), round(dice.uniform(0.3, 0.7) * down)
        cv2.ellipse(window, centre, axes, 0, 0, 360, (0,), cv2.FILLED)
    frame = cv2.blur(window, (round(dice.uniform(8, 22) * zoom),) * 2).astype(np.float32) / 40
    trim = np.full_like(scene.after, dice.randint(8, 60))
    for photo in (scene.before, scene.after):
        photo[:] = blend(photo, trim, frame.clip(0, 0.85))
    scene.windows = window


def _street(materials: Materials, size: Size, dice: Dice) -> Picture:
    outdoors = materials.streets and dice.chance(0.55)
    source = dice.choice(materials.streets) if outdoors else any_photo(materials, dice)
    street = dice.patch(source, size, least=0.25)
    # Cars, signs and bushes are distinct things too, and being outside is all that excuses them.
    for _ in range(dice.choice([0, 0, 1, 3])):
        extent = Size(*(max(2, round(side * dice.uniform(0.15, 0.6))) for side in size))
        left, top = (
            dice.randint(0, whole - part) for whole, part in zip(size, extent, strict=True)
        )
        place = Box.whole(extent).shifted(left, top).slices
        thing = dice.patch(any_photo(materials, dice), extent, least=0.05)
        shapes = materials.objects or [drawn_thing(materials, dice)]
        outline = cv2.resize(dice.choice(shapes).rgba[..., 3], extent)
        street[place] = blend(street[place], thing, outline.astype(np.float32) / 255)
    if dice.chance(0.3):
        street = cv2.blur(street, (dice.randint(2, 14), dice.randint(1, 4)))
    if dice.chance(0.15):
        night = (street / np.float32(255)) ** dice.uniform(2, 6) * dice.uniform(80, 400)
        return to_bytes(night * dice.arrays.uniform(0.7, 1.2, 3))
    return cv2.convertScaleAbs(street, alpha=dice.spread(0.8, 2.6), beta=dice.spread(3, 110))


def shift_belt(scene: Backdrop, zoom: float, dice: Dice) -> None:
    """A seat belt that hangs from one anchor in both photos, but falls differently."""
    size = Size.of(scene.after)
    anchor = np.array([dice.uniform(0, size.width), dice.uniform(-0.2, 0.3) * size.height])
    length, width = dice.uniform(110, 240) * zoom, dice.uniform(5, 15) * zoom
    lean = dice.gauss(0, 0.45)
    colour = np.full(3, dice.spread(14, 150)) * dice.choice([[1, 1, 1], [1.08, 1, 0.88]])
    for photo in dice.sample([scene.before, scene.after], 2 if dice.chance(0.85) else 1):
        along = np.linspace(0, 1, 14)[:, None]
        angle = lean + dice.gauss(0, 0.17)
        down, side = (
            np.array([np.sin(angle), np.cos(angle)]),
            np.array([np.cos(angle), -np.sin(angle)]),
        )
        spine = (
            anchor + along * length * down + np.sin(along * 3.14) * dice.gauss(0, 9 * zoom) * side
        )
        twist = np.abs(np.cos(along * dice.choice([0.3, 0.8, 3]))).clip(0.3) * width / 2
        strap = np.vstack([spine + twist * side, (spine - twist * side)[::-1]])
        cover = np.zeros(size[::-1], np.uint8)
        cv2.fillPoly(cover, [(strap * 8).astype(np.int32)], (255,), cv2.LINE_AA, shift=3)
        alpha = cv2.blur(cover, (2, 2)).astype(np.float32) / 255
        shadow = cv2.blur(np.roll(alpha, dice.randint(-4, 4), axis=1), (7, 7))
        photo[:] = blend(photo, np.zeros_like(photo), shadow * dice.uniform(0.1, 0.5))
        sheen = 1 + 0.15 * dice.waves(size, 3, 7)
        photo[:] = blend(photo, to_bytes(cv2.merge([sheen * float(c) for c in colour])), alpha)
        if dice.chance(0.6):
            _draw_tongue(photo, spine[dice.randint(4, 12)], side * width, down * width, dice)


def _draw_tongue(photo: Picture, centre: Array, across: Array, along: Array, dice: Dice) -> None:
    for half, start, end, level in ((0.62, -0.3, 0.3, 22), (0.25, 0.3, 0.9, dice.randint(90, 210))):
        corners = [(-half, start), (half, start), (half, end), (-half, end)]
        points = np.array([centre + u * across + v * along for u, v in corners], np.int32)
        cv2.fillPoly(photo, [points], (level,) * 3, cv2.LINE_AA)


def shift_mat(scene: Backdrop, zoom: float, dice: Dice) -> None:
    """A ribbed floor mat that lies low in both photos, kicked a little way between them."""
    frame = Size.of(scene.after)
    size = Size(round(dice.uniform(90, 170) * zoom), round(dice.uniform(55, 110) * zoom))
    alpha = rounded_box(size, round(dice.uniform(3, 14) * zoom))
    shade = cv2.cvtColor(surface(size, dice), cv2.COLOR_RGB2GRAY) + np.float32(1)
    ribs = np.cos(np.indices(size[::-1])[dice.randrange(2)] * (6.28 / dice.uniform(4, 14) / zoom))
    shade *= (1 + ribs.astype(np.float32) * dice.uniform(0, 0.3)) / shade.mean()
    rim = cv2.erode(alpha, None, iterations=round(3 * zoom), borderValue=(0,)) < 128  # type: ignore[call-overload]
    shade[rim] = dice.uniform(0.6, 1.4)
    tint = dice.spread(16, 110) * np.array(dice.choice([(1, 1, 1), (1, 1, 1), (1.1, 1, 0.85)]))
    mat = np.dstack([to_bytes(shade[..., None] * tint), alpha])
    place = np.array([dice.uniform(0.1, 0.9), dice.uniform(0.65, 1)]) * frame
    turn = dice.gauss(0, 15)
    for photo in (scene.before, scene.after):
        middle = size.width / 2, size.height / 2
        placing = cv2.getRotationMatrix2D(middle, turn + dice.gauss(0, 3.5), 1)
        placing[:, 2] += place - middle + dice.arrays.normal(0, 5 * zoom, 2)
        laid = cv2.warpAffine(mat, placing, frame, borderMode=cv2.BORDER_CONSTANT)
        photo[:] = blend(photo, laid[..., :3].copy(), laid[..., 3] / np.float32(255))


def shift_part(photo: Picture, zoom: float, dice: Dice) -> None:
    """Slides or dents a part of the cabin, as happens to mats, headrests and cushions."""
    size = Size.of(photo)
    across, down = (round(dice.uniform(20, 70) * zoom) for _ in range(2))
    centre = dice.randrange(size.width), dice.randrange(size.height)
    part = np.zeros(size[::-1], np.float32)
    corners = cv2.boxPoints((centre, (2 * across, 2 * down), dice.uniform(0, 90)))
    cv2.fillPoly(part, [corners.astype(np.int32)], (1,))
    part = cv2.blur(part, (dice.choice([3, 15, 35]),) * 2)
    rows, columns = np.indices(size[::-1], np.float32)
    dx, dy = (dice.gauss(0, 4.5 * zoom) for _ in range(2))
    photo[:] = _remapped(photo, columns + part * dx, rows + part * dy, cv2.INTER_LINEAR)


def burn_in_clock(scene: Backdrop, zoom: float, dice: Dice) -> None:
    width, height = Size.of(scene.after)
    near_edge = dice.uniform(0.04, 0.1) if zoom < 1.4 else dice.uniform(0.05, 0.5)
    at = (
        dice.randint(-width // 4, width // 2),
        round(dice.choice([near_edge, 1.03 - near_edge]) * height),
    )
    scale, font = dice.uniform(0.25, 0.6) * zoom, dice.choice([0, 1, 2])
    ink = dice.choice([(255, 255, 255)] * 3 + [(255, 230, 0), (0, 255, 60), (255, 60, 30)])
    prefix = dice.choice(["", "CAM 1 ", "2026-03-14 ", "14/03/2026 ", "REC "])
    backing = dice.choice(["none", "outline", "bar"])
    for photo in (scene.before, scene.after):
        text = prefix + ":".join(f"{dice.randrange(60):02}" for _ in range(3))
        weight = max(1, round(scale * 1.8))
        if backing == "bar":
            (long, tall), _ = cv2.getTextSize(prefix + "88:88:88", font, scale, weight)
            bar = (at[0] - 3, at[1] - tall - 3), (at[0] + long + 3, at[1] + 4)
            cv2.rectangle(photo, *bar, (0, 0, 0), cv2.FILLED)
        elif backing == "outline":
            cv2.putText(photo, text, (at[0] + 1, at[1] + 1), font, scale, (0, 0, 0), weight)
        cv2.putText(photo, text, at, font, scale, ink, weight, cv2.LINE_AA)


def shake(photo: Picture, ids: Plane, zoom: float, dice: Dice) -> tuple[Picture, Plane]:
    """What alignment leaves of a camera's movement: a shift, parallax, and a smeared border."""
    size = Size.of(photo)
    rows, columns = np.indices(size[::-1], np.float32)
    strength = dice.choice([0.2, 0.5, 1.0, 2.0]) * zoom
    for grid, extent in ((columns, size.width), (rows, size.height)):
        grid += dice.waves(size, dice.randint(2, 5)) * strength + dice.gauss(0, strength / 2)
        if dice.chance(0.15):
            border = dice.gauss(0, 10 * zoom)
            grid.clip(max(border, 0), extent - 1 + min(border, 0), out=grid)
    return (
        _remapped(photo, columns, rows, cv2.INTER_LINEAR),
        _remapped(ids, columns, rows, cv2.INTER_NEAREST),
    )


def _remapped(pixels: Array, columns: Plane, rows: Plane, interpolation: int) -> Array:
    return cv2.remap(pixels, columns, rows, interpolation, borderMode=cv2.BORDER_REPLICATE)
