"""Tiles, shift-and-stitch, box accumulation and re-segmentation, apart from any trained network."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leftbehind.segmentation.guided import Guide, guided
from leftbehind.segmentation.stitching import stitched
from leftbehind.segmentation.tiles import tiles_of
from leftbehind.segmentation.windows import Windows, accumulated, windows_of
from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection
from leftbehind.vision.types import Size


@given(st.integers(1, 900), st.integers(1, 900), st.integers(128, 700))
def test_tiles_own_each_pixel_once_and_see_past_what_they_own(width, height, side):
    owners, frame = np.zeros((height, width), int), Box(0, 0, width, height)
    for seen, owned in tiles_of(frame.size, side):
        owners[owned.slices] += 1
        context = Box(owned.x1 - 32, owned.y1 - 32, owned.x2 + 32, owned.y2 + 32).intersection(
            frame
        )
        assert context.share_within(seen) == seen.share_within(frame) == 1
        assert max(seen.size) <= side
    assert (owners == 1).all()


@pytest.mark.parametrize("shifts", [1, 2, 4])
def test_stitching_gives_what_the_same_filter_would_at_a_finer_stride(shifts):
    picture = np.random.default_rng(0).random((32, 48, 3), np.float32)

    def cells_of(shifted):
        return cv2.resize(
            shifted, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA
        ).transpose(2, 0, 1)

    fine, step = stitched(cells_of, picture, 8, shifts), 8 // shifts

    assert fine.shape == (3, 32 // step, 48 // step)
    for row, column in np.ndindex(2, 3):
        y, x = (int((n + shifts + 0.5) * step) for n in (row, column))
        expected = picture[y - 4 : y + 4, x - 4 : x + 4].mean((0, 1))
        np.testing.assert_allclose(fine[:, row + shifts, column + shifts], expected, atol=1e-5)


def test_windows_that_agree_outweigh_a_surer_one_that_stands_alone():
    agreeing = np.array([[10, 10, 50, 40]]) + np.arange(-4, 5)[:, None]
    scales = [
        Windows(agreeing, np.tile([0.1, 0.6], (9, 1))),
        Windows(np.array([[70, 10, 99, 40], [10, 10, 50, 40]]), np.array([[0, 1.0], [0.9, 0]])),
    ]
    (found,) = accumulated(scales, ["cat", "hat"], Size(100, 100))
    assert (found.box, found.name) == (Box(10, 10, 50, 40), "hat")


def test_a_window_speaks_only_of_a_thing_that_it_sees_whole():
    chances, reach = np.ones((1, 2, 2)), np.arange(1, 5).reshape(4, 1, 1) * np.ones((2, 2))
    whole = np.array([[[-9, 9], [9, -9]]])
    assert windows_of(chances, reach, whole, 16, Box(0, 0, 32, 16)).corners.tolist() == [
        [23, 6, 27, 12]
    ]


ROAD, CAR, BUS, SKY = range(4)
LEFT = Box(18, 38, 82, 82)


def labeller_with(shares):
    """It reads a pixel's class off its brightness, as surely in a crop as in the whole."""

    def chances(picture):
        return np.float32([np.round(picture[..., 0] / 10) == label for label in range(4)])

    return SimpleNamespace(chances=chances, shares=shares, scale_for=lambda _: 1, tile=1024)


def street(bus_columns):
    labels = np.zeros((120, 200), np.uint8)
    labels[40:80, 20:80] = labels[40:80, 120:180] = CAR
    labels[40:80, 20 : 20 + bus_columns] = labels[40:80, 120:150] = BUS
    return labels


def settled(labels, shares, boxes=(LEFT,)):
    guide = Guide(lambda _: [Detection(box, 0.9, {"any": 1}) for box in boxes], [CAR, BUS])
    return guided(np.dstack([10 * labels] * 3), labels, labeller_with(shares), guide)


@pytest.mark.parametrize(
    ("shares", "winner"), [((0.6, 0.2, 0.2, 0), CAR), ((0.6, 0.36, 0.04, 0), BUS)]
)
def test_a_box_in_conflict_goes_to_one_class_by_a_vote_that_favours_the_rare(shares, winner):
    labels = street(bus_columns=24)

    result = settled(labels, shares)

    assert (result[42:78, 22:78] == winner).all()
    assert (result[:, :100] != ROAD).sum() == pytest.approx(40 * 60, rel=0.06)
    assert np.array_equal(result[:, 100:], labels[:, 100:])


def test_a_box_of_one_class_is_left_as_it_is():
    labels = street(bus_columns=0)
    assert np.array_equal(settled(labels, (0.6, 0.39, 0.01, 0)), labels)


def test_a_small_thing_in_front_of_a_large_one_keeps_its_own_class():
    labels = street(bus_columns=0)
    labels[50:70, 40:52] = BUS
    result = settled(labels, (0.6, 0.2, 0.2, 0), [Box(40, 50, 52, 70), LEFT])
    assert (result == labels).mean() > 0.99
    assert (result[52:68, 42:50] == BUS).all()
