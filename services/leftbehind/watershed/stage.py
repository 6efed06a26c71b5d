"""Proposes changed regions, and spares the network the pairs that differ by noise alone."""

from copy import deepcopy

from leftbehind.results import alignment_of, item_of, polygons_of, settled
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import components, trace
from leftbehind.vision.watershed import changed_pixels, differs_by_noise_alone
from leftbehind.vision.zones import blanked

MOST_PROPOSALS = 8
# The watershed has no measure of how sure it is.
EVEN_ODDS = 0.5


def propose(analysis: Analysis, photos: PhotoPair) -> Analysis:
    if analysis.HasField("result"):
        return analysis
    zones = polygons_of(analysis.setup.zones)
    before, after = (blanked(each, zones) for each in photos.aligned(alignment_of(analysis)))
    analysis = deepcopy(analysis)
    if differs_by_noise_alone(before, after):
        return settled(analysis, PairResult(verdict=VERDICT_CLEAR))
    frame = Box.whole(photos.after.size)
    analysis.proposals.extend(
        item_of(trace(region, frame), EVEN_ODDS)
        for region in components(changed_pixels(before, after), MOST_PROPOSALS)
    )
    return analysis
