"""A close-up in which the second look sees only a crumb of what the first look saw."""

import numpy as np
import pytest

from leftbehind.refine.second_look import CloseUp
from leftbehind.refine.stage import load_refiner, refine
from leftbehind.results import item_of, verdict_name
from leftbehind.samples import BAG, unaligned
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, Candidate
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import trace
from tests.support.cabins import pair_bytes


@pytest.mark.parametrize(("first_look", "verdict"), [(0.999, "inconclusive"), (0.9, "clear")])
def test_it_does_not_clear_a_sure_candidate(monkeypatch, first_look, verdict):
    logits = np.full((3, 96, 96), -3, np.float32)
    logits[0, 45:51, 45:51] = 0.4
    monkeypatch.setattr(CloseUp, "take", lambda _, *seen: CloseUp(*seen, logits))
    monkeypatch.setattr(CloseUp, "confirmed", lambda self, _: self)
    before, after = pair_bytes("bag")
    analysis, region = unaligned(after), item_of(trace(np.ones((8, 8), bool), BAG), first_look)
    analysis.candidates.append(Candidate(change=CHANGE_APPEARED, region=region))

    result = refine(analysis, PhotoPair(before, after), load_refiner(compiled=False)).result

    assert verdict_name(result.verdict) == verdict
