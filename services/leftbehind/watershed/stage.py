"""Spares the network the pairs that differ by noise alone, and proposes changed regions."""

from copy import deepcopy

from leftbehind.proposals import difference_of, proposals_for
from leftbehind.results import settled
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.watershed import SENSOR_NOISE


def propose(analysis: Analysis, photos: PhotoPair) -> Analysis:
    if analysis.HasField("result"):
        return analysis
    analysis = deepcopy(analysis)
    analysis.largest_difference = difference_of(analysis, photos)
    gated = gate(analysis)
    assert gated is not None
    if not gated.HasField("result"):
        gated.proposals.extend(proposals_for(analysis, photos))
        gated.lacks_proposals = False
    return gated


def gate(analysis: Analysis) -> Analysis | None:
    """All that a network needs of this stage, without the photos. None if it takes them."""
    if analysis.HasField("result"):
        return analysis
    if not analysis.HasField("largest_difference"):
        return None
    if analysis.largest_difference <= SENSOR_NOISE:
        return settled(analysis, PairResult(verdict=VERDICT_CLEAR))
    passed = deepcopy(analysis)
    passed.lacks_proposals = True
    return passed
