"""The demo's empty cabin, with things and real people laid into it."""

import cv2
import numpy as np
from PIL import Image

from leftbehind.vision.regions import bounds, components
from tests.support.cabins import pixels, true_mask

SIZE = (960, 720)


def placing(scene, at, degrees):
    centre = np.argwhere(true_mask(scene)).mean(axis=0)[::-1]
    matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, 1)
    matrix[:, 2] += at - centre
    return matrix


def laid_on(picture, source, mask, matrix):
    layers = source, mask.astype(np.float32)
    thing, cover = (cv2.warpAffine(layer, matrix, SIZE) for layer in layers)
    return cv2.blendLinear(thing, picture, cover, 1 - cover)


def cabin_with(*things):
    """Each is the name of a demo scene, where its item is to lie, and a turn in degrees."""
    picture = pixels("bag", "before")
    for scene, at, degrees in things:
        picture = laid_on(picture, pixels(scene), true_mask(scene), placing(scene, at, degrees))
    return picture


def with_passenger(picture, test_data, who=0, across=300):
    """One of three people whom no network was trained on."""
    folder = test_data / "data/pairs/people-proxy"
    photo = sorted(folder.glob("after/IBMtest2-*"))[(2, 5, 6)[who]]
    mask = np.asarray(Image.open(folder / "mask" / f"{photo.stem}.png").convert("L")) == 255
    box = bounds(person := next(components(mask, 1)))
    zoom = min(570 / box.size.height, 360 / box.size.width)
    shift = across - zoom * (box.x1 + box.x2) / 2, SIZE[1] - zoom * box.y2
    matrix = np.column_stack([zoom * np.eye(2), shift])
    return laid_on(picture, np.asarray(Image.open(photo).convert("RGB")), person, matrix)


def with_cases(picture, *cases):
    """Phones. Each is the seed of its case's pattern or None for black, a place, and a turn."""
    outline = np.zeros((150, 90), np.uint8)
    cv2.rectangle(outline, (14, 14), (76, 136), 1, cv2.FILLED)
    outline = cv2.dilate(outline, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17)))
    for seed, at, degrees in cases:
        back = np.full((150, 90, 3), 14, np.uint8)
        if seed is not None:
            back[:], dice = (40, 60, 120), np.random.default_rng(seed)
            for x, y, radius in dice.integers((5, 5, 5), (85, 145, 14), (22, 3)).tolist():
                cv2.circle(back, (x, y), radius, dice.integers(40, 220, 3).tolist(), cv2.FILLED)
        cv2.circle(back, (26, 26), 7, (50, 50, 55), cv2.FILLED)
        matrix = cv2.getRotationMatrix2D((45, 75), degrees, 0.85)
        matrix[:, 2] += np.subtract(at, (45, 75))
        picture = laid_on(picture, cv2.blur(back, (2, 2)), outline, matrix)
    return picture
