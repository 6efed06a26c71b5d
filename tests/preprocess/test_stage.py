import cv2
import numpy as np
import pytest

from leftbehind.preprocess.stage import preprocess
from leftbehind.results import reason_name, settled, verdict_name
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult
from leftbehind.vision.pair import PhotoPair
from tests.support.cabins import pair_bytes, photo_bytes, pixels, retaken

CABIN = pixels("phone", "before").astype(np.float32)


def half_covered():
    picture = CABIN.copy()
    picture[:, :520] = (70, 40, 30)
    return picture


SPOILT = {
    "near black": ("too_dark", lambda: CABIN * 0.04),
    "blown out": ("too_bright", lambda: CABIN * 12 + 120),
    "covered": ("lens_covered", lambda: np.full_like(CABIN, (110, 50, 40))),
    "half covered": ("lens_covered", half_covered),
    "out of focus": ("blurred", lambda: cv2.GaussianBlur(CABIN, (0, 0), 10)),
    "smeared": ("blurred", lambda: cv2.blur(CABIN, (55, 1))),
    "smeared aslant": ("blurred", lambda: cv2.filter2D(CABIN, -1, np.eye(40) / 40)),
    "thumbnail": ("blurred", lambda: cv2.resize(CABIN, (240, 180), interpolation=cv2.INTER_AREA)),
    "upside down": ("camera_moved", lambda: CABIN[::-1, ::-1]),
    "swung aside": ("camera_moved", lambda: np.roll(CABIN, 280, axis=1)),
}


@pytest.mark.parametrize("spoilt_side", [0, 1], ids=["before", "after"])
@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_photo_can_never_be_called_clear(name, spoilt_side):
    reason, spoil = SPOILT[name]
    photos = [photo_bytes("phone", "before")] * 2
    photos[spoilt_side] = retaken(spoil())

    analysis = preprocess(PhotoPair(*photos))
    if not analysis.HasField("result"):
        analysis = settled(analysis, PairResult(verdict=VERDICT_CLEAR))

    assert verdict_name(analysis.result.verdict) == "inconclusive"
    assert reason_name(analysis.result.reason) == reason


def test_a_lens_that_was_covered_all_ride_is_noticed():
    covered = np.full_like(CABIN, 90)
    analysis = preprocess(PhotoPair(retaken(covered, seed=1), retaken(covered, seed=2)))
    assert reason_name(analysis.result.reason) == "lens_covered"


@pytest.mark.parametrize(
    "after",
    [
        lambda: photo_bytes("sun-moved"),
        lambda: retaken(CABIN * 0.4, noise=8),
        lambda: retaken(CABIN.mean(axis=2)),
        lambda: retaken(cv2.resize(CABIN, (1600, 1200))),
    ],
    ids=["sun", "night", "infrared", "larger"],
)
def test_everyday_changes_raise_no_doubt(after):
    analysis = preprocess(PhotoPair(photo_bytes("phone", "before"), after()))
    assert not analysis.HasField("result")
    assert not analysis.HasField("doubt")


def test_a_damaged_photo_is_named():
    before, after = pair_bytes()
    result = preprocess(PhotoPair(before[:20_000], after)).result
    assert reason_name(result.reason) == "photo_damaged"
    assert result.detail.startswith("before photo: the photo is cut short")
