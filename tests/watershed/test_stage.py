import numpy as np
import pytest

from leftbehind.preprocess.stage import preprocess
from leftbehind.results import box_of, verdict_name
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import PhotoPair
from leftbehind.watershed.stage import gate, propose
from tests.support.cabins import pixels, retaken

CABIN = pixels("phone", "before").astype(np.float32)


def proposed(after):
    photos = PhotoPair(retaken(CABIN, 1, seed=1), retaken(after, 1, seed=2))
    return propose(preprocess(photos), photos)


def test_sensor_noise_alone_is_clear_without_a_model():
    assert verdict_name(proposed(CABIN).result.verdict) == "clear"


def test_a_small_faint_thing_gets_past_the_gate():
    after = CABIN.copy()
    after[500:515, 300:315] -= 7
    assert not proposed(after).HasField("result")


def test_each_changed_region_is_proposed_where_it_lies():
    boxes = [Box(200, 450, 360, 560), Box(600, 480, 680, 540)]
    after = CABIN.copy()
    for box in boxes:
        after[box.slices] = (250, 20, 20)
    proposals = proposed(after).proposals
    assert len(proposals) == 2
    assert all(box_of(found).iou(box) > 0.8 for found, box in zip(proposals, boxes, strict=True))


@pytest.mark.parametrize("darkening", [0, 7])
def test_the_gate_decides_the_same_without_the_photos(darkening):
    after = CABIN.copy()
    after[500:515, 300:315] -= darkening
    analysis = preprocess(PhotoPair(retaken(CABIN, 1, seed=1), retaken(after, 1, seed=2)))

    assert gate(analysis).HasField("result") == (not darkening)
    # As an earlier release queued it.
    analysis.ClearField("largest_difference")
    assert gate(analysis) is None
