"""Small labelled pictures, whose classes a network can learn in seconds."""

import cv2
import numpy as np
from PIL import Image

NAMES = ("Ground", "Disc", "Bar")
COLOURS = np.array([(20, 30, 40), (250, 0, 0), (0, 200, 90)], np.uint8)
# How each class looks, which is not its label's colour.
LOOKS = np.array([(90, 90, 90), (40, 60, 220), (230, 210, 40)])


def scene(seed, width=96, height=64):
    """A picture and its labels."""
    chance = np.random.default_rng(seed)
    labels = np.zeros((height, width), np.uint8)
    left, top = chance.integers(4, 12), chance.integers(4, height - 44)
    labels[top : top + 40, left : left + 24] = 2
    cv2.circle(labels, (width - int(chance.integers(22, 30)), height // 2), 18, 1, cv2.FILLED)
    picture = LOOKS[labels] + chance.normal(0, 6, (height, width, 3))
    return picture.clip(0, 255).astype(np.uint8), labels


def write_pictures(folder, seeds=range(4), classes=NAMES, saved_as=Image.fromarray):
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for seed in seeds:
        picture, labels = scene(seed)
        Image.fromarray(picture).save(folder / f"images/{seed}.jpg", quality=95)
        saved_as(labels).save(folder / f"labels/{seed}.png")
    if classes:
        (folder / "classes.txt").write_text("\n".join(classes))
    return folder
