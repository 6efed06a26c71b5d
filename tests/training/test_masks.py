import numpy as np
import pytest
from PIL import Image

from leftbehind.training.masks import read_mask
from tests.support.cabins import iou, true_mask

BAG = true_mask("bag").astype(np.uint8)


def palette():
    image = Image.fromarray(BAG)
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


def with_alpha(level):
    return Image.fromarray(np.dstack([np.full((*BAG.shape, 3), level, np.uint8), BAG * 255]))


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("white.png", Image.fromarray(BAG * 255)),
        ("lossy.jpg", Image.fromarray(BAG * 255)),
        ("ones.png", Image.fromarray(BAG)),
        ("bits.png", Image.fromarray(BAG > 0)),
        ("palette.png", palette()),
        ("black-on-nothing.png", with_alpha(0)),
        ("white-on-nothing.png", with_alpha(255)),
    ],
)
def test_a_mask_is_read_as_tools_save_it(tmp_path, name, image):
    image.save(tmp_path / name)
    assert iou(read_mask(tmp_path / name) == 255, BAG > 0) > 0.99


def test_grey_means_that_either_answer_is_right(tmp_path):
    Image.fromarray(np.uint8([[0, 127, 128, 255]])).save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[0, 128, 128, 255]]
