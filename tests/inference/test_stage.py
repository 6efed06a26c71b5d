from dataclasses import replace

import pytest

from leftbehind.inference.stage import find_changes, load_first_look
from leftbehind.preprocess.stage import preprocess
from leftbehind.results import box_of
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import PhotoError
from leftbehind.vision.regions import bounds
from leftbehind.watershed.stage import gate, propose
from tests.support.cabins import pair_bytes, pixels, saved, true_mask


def job(before, after):
    return preprocess(PhotoPair(before, after)), PhotoPair(before, after)


@pytest.mark.parametrize("runtime", ["onnx", "torch"])
def test_a_batch_takes_any_shapes_and_a_bad_pair_fails_alone(runtime):
    phone, bag = job(*pair_bytes("phone")), job(*pair_bytes("bag"))
    wide = job(*(saved(pixels("bag", side)[200:]) for side in ("before", "after")))
    rotten = phone[0], PhotoPair(b"rotten", b"bytes")
    covered = job(*pair_bytes("covered-lens"))

    outcomes = find_changes([phone, rotten, wide, covered, bag], load_first_look(runtime=runtime))

    truths = {0: true_mask("phone"), 2: true_mask("bag")[200:], 4: true_mask("bag")}
    for index, truth in truths.items():
        assert max(box_of(c.region).iou(bounds(truth)) for c in outcomes[index].candidates) > 0.6
    assert isinstance(outcomes[1], PhotoError)
    assert outcomes[3] == covered[0]


def test_an_overflow_fails_its_own_pair_and_no_other():
    real = load_first_look()

    def overflowing(shots):
        logits = real.look(shots)
        logits[0][0, 0, 0] = float("nan")
        return logits

    jobs = [job(*pair_bytes("phone")), job(*pair_bytes("bag"))]
    broken, whole = find_changes(jobs, replace(real, look=overflowing))
    assert isinstance(broken, FloatingPointError)
    assert whole.candidates


def test_the_watershed_model_is_never_clear_for_want_of_proposals():
    analysis, photos = job(*pair_bytes("bag"))
    jobs = [(propose(analysis, photos), photos), (gate(analysis), photos)]

    proposed, gated = find_changes(jobs, load_first_look("watershed"))

    assert jobs[1][0].proposals
    assert proposed.candidates
    assert gated.candidates == proposed.candidates
