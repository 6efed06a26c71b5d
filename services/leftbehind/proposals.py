"""The watershed's view of a pair: how much its photos differ, and where."""

from leftbehind.results import alignment_of, item_of, polygons_of
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.result_pb2 import Item
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import components, trace
from leftbehind.vision.types import Picture
from leftbehind.vision.watershed import changed_pixels, largest_difference
from leftbehind.vision.zones import blanked

MOST_PROPOSALS = 8
# The watershed has no measure of how sure it is.
EVEN_ODDS = 0.5


def difference_of(analysis: Analysis, photos: PhotoPair) -> int:
    return largest_difference(*_outside_zones(analysis, photos))


def proposals_for(analysis: Analysis, photos: PhotoPair) -> list[Item]:
    frame = Box.whole(photos.after.size)
    regions = components(changed_pixels(*_outside_zones(analysis, photos)), MOST_PROPOSALS)
    return [item_of(trace(region, frame), EVEN_ODDS) for region in regions]


def _outside_zones(analysis: Analysis, photos: PhotoPair) -> list[Picture]:
    zones = polygons_of(analysis.setup.zones)
    return [blanked(picture, zones) for picture in photos.aligned(alignment_of(analysis))]
