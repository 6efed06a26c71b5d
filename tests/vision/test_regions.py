import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import ChangeMaps, regions_above
from leftbehind.vision.regions import MOST_CORNERS, components, paint, trace
from leftbehind.vision.types import Size
from tests.support.cabins import iou


def ring():
    return cv2.circle(np.zeros((96, 128), np.uint8), (60, 50), 25, 1, thickness=14) > 0


@pytest.mark.parametrize("scale", [1, 2.5, 4, 30])
def test_an_outline_keeps_a_region_and_its_hole_at_any_scale(scale):
    size = Size(round(128 * scale), round(96 * scale))
    painted = paint([trace(ring(), Box.whole(size))], size) > 0
    assert iou(painted, cv2.resize(ring().astype(np.float32), size) > 0.5) > 0.93
    assert not painted[round(50 * scale), round(60 * scale)]


@given(st.integers(0, 2**32), st.floats(0.01, 0.99), st.integers(8, 900), st.integers(8, 900))
def test_any_outline_is_small_and_stays_in_its_window(seed, density, width, height):
    mask = np.random.default_rng(seed).random((40, 50)) < density
    mask[7, 7] = True
    window = Box(10, 20, 10 + width, 20 + height)
    outline = trace(mask, window)
    assert outline.box.share_within(window) == 1
    assert sum(map(len, outline.rings)) <= MOST_CORNERS


@given(*[st.integers(0, 99)] * 2, *[st.integers(1, 100)] * 2)
def test_a_window_holds_its_box_and_fits_the_frame(x, y, width, height):
    frame = Size(200, 200)
    box = Box(x, y, x + width, y + height)
    window = box.window(frame, context=1.6, least_side=30)
    assert box.share_within(window) == 1
    assert window.share_within(Box.whole(frame)) == 1


def test_components_come_largest_first():
    mask = np.zeros((20, 20), bool)
    mask[:2, :2] = mask[5:10, 5:10] = mask[15:18, 15:18] = True
    assert [part.sum() for part in components(mask, most=2)] == [25, 9]


def test_one_sure_pixel_is_not_a_region():
    chances = np.zeros((30, 30), np.float32)
    chances[3, 3], chances[10:15, 10:15] = 1, 0.8
    ((region, confidence),) = regions_above(chances, 0.25)
    assert (region.sum(), confidence) == (25, pytest.approx(0.8))


def test_a_network_that_overflowed_cannot_pass_for_no_change():
    with pytest.raises(FloatingPointError):
        ChangeMaps.from_logits(np.full((3, 4, 4), np.nan, np.float32))
