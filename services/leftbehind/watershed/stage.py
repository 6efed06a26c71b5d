"""Spares the network the pairs that differ by noise alone, and proposes changed regions."""

from copy import deepcopy

import numpy as np

from leftbehind.proposals import EVEN_ODDS, difference_of, proposals_for
from leftbehind.results import item_of, settled
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import Outline
from leftbehind.vision.watershed import SENSOR_NOISE


def propose(analysis: Analysis, photos: PhotoPair) -> Analysis:
    if analysis.HasField("result"):
        return analysis
    if difference_of(analysis, photos) <= SENSOR_NOISE:
        return settled(analysis, PairResult(verdict=VERDICT_CLEAR))
    proposed = deepcopy(analysis)
    proposed.proposals.extend(proposals_for(analysis, photos))
    return proposed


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
    # With no proposal at all, a reader that does not know that flag would call the pair clear.
    frame = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (analysis.width - 1, analysis.height - 1)
    passed.proposals.append(item_of(Outline((frame.astype(np.int32),)), EVEN_ODDS))
    return passed
