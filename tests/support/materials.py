"""Folders for `train` and `eval`, out of the demo's pictures."""

import cv2
import numpy as np
from PIL import Image

from leftbehind.vision.photos import shrink
from leftbehind.vision.regions import bounds
from tests.support.cabins import pair_bytes, pixels, saved, true_mask


def write_materials(folder):
    """A small but whole set of materials."""
    windows = np.zeros((720, 960), np.uint8)
    windows[20:140, 300:660] = 255
    person = np.dstack([pixels("bag"), cv2.circle(windows * 0, (480, 600), 200, 255, cv2.FILLED)])
    files = {
        "cabins/bench.JPG": pixels("phone", "before"),
        "windows/bench.png": windows,
        "streets/street.png": pixels("bag")[:150],
        "people/someone.png": shrink(person, 320),
        "unchanged/before/sun.jpg": pixels("sun-moved", "before"),
        "unchanged/after/sun.jpg": pixels("sun-moved", "after"),
    }
    for scene, kind in (("phone", "Phones"), ("bag", "bag")):
        mask = true_mask(scene)
        cut_out = np.dstack([pixels(scene), mask.astype(np.uint8) * 255])
        files[f"objects/{kind}/{scene}.png"] = cut_out[bounds(mask).slices]
    for name, picture in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / name)
    return folder


def write_labelled(folder):
    """A set of one pair, in which a phone was left."""
    mask = saved(true_mask("phone").astype(np.uint8) * 255, "PNG")
    for side, data in zip(("before", "after", "mask"), (*pair_bytes(), mask), strict=True):
        (folder / side).mkdir(parents=True)
        (folder / side / "cab7.png").write_bytes(data)
    (folder / "index.csv").write_text("id,kind\ncab7,added\n")
    return folder
