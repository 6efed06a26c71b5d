"""Which of the things that appeared a camera's zones take out of the count."""

from leftbehind.models.labels import PERSON
from leftbehind.refine.thing import Thing
from leftbehind.vision.types import Size
from leftbehind.vision.zones import Polygons, share_in_zones

# A phone on the edge of the driver's seat still counts, and a driver's elbow beyond it does not.
LEAST_OF_ITEM, LEAST_OF_PERSON = 0.85, 2 / 3
# Of the photo. A passenger beside the driver can make one region with them.
MOST_OF_PERSON_OUTSIDE = 0.03


def is_ignored(thing: Thing, zones: Polygons, frame: Size) -> bool:
    inside = share_in_zones(thing.outline, zones, frame)
    if thing.label != PERSON:
        return inside >= LEAST_OF_ITEM
    outside_area = (1 - inside) * thing.area
    return inside >= LEAST_OF_PERSON and outside_area <= MOST_OF_PERSON_OUTSIDE * frame.area
