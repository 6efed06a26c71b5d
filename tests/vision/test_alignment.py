import cv2
import numpy as np
import pytest

from leftbehind.vision import alignment
from leftbehind.vision.alignment import unseen_share
from leftbehind.vision.pair import to_fractions
from leftbehind.vision.photos import resize
from leftbehind.vision.texture import Surface
from leftbehind.vision.types import Size
from tests.support.cabins import pixels

SIZE = Size(384, 288)
BEFORE, AFTER = (resize(pixels("sun-moved", side), SIZE) for side in ("before", "after"))
POINTS = np.array([[[60, 60], [320, 60], [320, 230], [60, 230]]], float)


def align(before, after):
    return alignment.align(Surface(before), Surface(after))


@pytest.mark.parametrize(
    ("degrees", "dx", "dy"), [(0, 2, -1), (1.5, 6, 4), (-3, -14, 9), (0, 40, 12)]
)
def test_a_knock_is_recovered_although_the_sun_moved(degrees, dx, dy):
    knock = cv2.getRotationMatrix2D((192, 144), degrees, 1) + np.array([[0, 0, dx], [0, 0, dy]])
    knocked = cv2.warpAffine(BEFORE, knock, SIZE, borderMode=cv2.BORDER_REFLECT)

    found = np.linalg.inv(to_fractions(SIZE)) @ align(knocked, AFTER) @ to_fractions(SIZE)

    error = cv2.perspectiveTransform(POINTS, found) - cv2.transform(POINTS, knock)
    assert np.abs(error).max() < 1


def test_a_large_thing_that_slid_is_not_taken_for_the_camera():
    thing = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8), (200, 150))
    before, after = BEFORE.copy(), AFTER.copy()
    before[100:250, 80:280], after[100:250, 88:288] = thing, thing
    assert np.abs(align(before, after) - np.eye(3)).max() < 0.005


def test_featureless_photos_are_left_as_they_are():
    blank = np.full_like(BEFORE, 90)
    assert np.array_equal(align(blank, blank), np.eye(3))


def test_unseen_share_counts_shifts_and_zooms_either_way():
    assert unseen_share(np.array([[1, 0, 0.25], [0, 1, 0], [0, 0, 1]])) == pytest.approx(0.25)
    assert unseen_share(np.diag([0.5, 0.5, 1])) == pytest.approx(0.75)
    assert unseen_share(np.diag([2.0, 2.0, 1])) == pytest.approx(0.75)
