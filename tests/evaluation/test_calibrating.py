import numpy as np
import pytest

from leftbehind.evaluation.calibrating import bands_of, refitted
from leftbehind.evaluation.scoring import Claim
from leftbehind.models.calibration import Calibration, chance_of
from leftbehind.models.catalogue import calibration_file
from leftbehind.models.errors import ModelError

TRUTH, OVERCONFIDENT = Calibration(0.7, -1), Calibration(1.5, 0.5)


def claims_under(calibration, count=20_000):
    dice = np.random.default_rng(0)
    return [
        Claim(calibration(e), dice.random() < TRUTH(e))
        for e in map(chance_of, dice.uniform(-2, 7, count))
    ]


def worst_gap(calibration):
    return max(abs(b.confidence - b.share_true) for b in bands_of(claims_under(calibration)))


def test_refitting_brings_confidence_to_the_share_that_is_true():
    mended = refitted(OVERCONFIDENT, claims_under(OVERCONFIDENT))
    assert worst_gap(mended) < 0.03 < 0.3 < worst_gap(OVERCONFIDENT)


@pytest.mark.parametrize("claims", [[], [Claim(0.999, True)] * 20, [Claim(0.6, False)]])
def test_a_few_claims_barely_move_it(claims):
    mended = refitted(TRUTH, claims)
    assert all(abs(mended(c) - TRUTH(c)) < 0.07 for c in (0.5, 0.9, 0.99, 0.999))


@pytest.mark.parametrize(
    "text", ["", "[]", '{"slope": -1, "offset": 0}', '{"slope": 1, "offset": NaN}']
)
def test_a_calibration_that_makes_no_sense_is_refused(tmp_path, text):
    calibration_file(tmp_path).write_text(text)
    with pytest.raises(ModelError, match=r"calibration\.json"):
        Calibration.load(tmp_path)
