import cv2
import numpy as np
import pytest
from PIL import Image

from leftbehind.vision.photos import shrink
from leftbehind.vision.regions import bounds
from tests.support.cabins import pixels, true_mask


@pytest.fixture(scope="session")
def materials_folder(tmp_path_factory):
    """A small but whole set of materials, out of the demo's pictures."""
    folder = tmp_path_factory.mktemp("materials")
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
