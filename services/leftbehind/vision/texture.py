"""A picture's texture with its light taken out, which two photos of one cabin share."""

from functools import cached_property

import cv2
import numpy as np

from leftbehind.vision.types import Picture, Plane

# The offset keeps sensor noise in near-black areas from passing for contrast.
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 12)


def grey(picture: Picture) -> Plane:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


def texture(levels: Plane) -> Plane:
    """Local contrast: band-passed log brightness, which a change of exposure leaves alone."""
    log = cv2.LUT(levels, _LOG_LEVELS)
    return cv2.subtract(cv2.GaussianBlur(log, (5, 5), 1.0), cv2.blur(log, (9, 9)))


def evened(contrast: Plane) -> Plane:
    """Texture at even strength, so that one hard shadow cannot outvote a seat's seams."""
    return cv2.divide(contrast, cv2.blur(np.abs(contrast), (15, 15)) + 0.004)


class Surface:
    """A picture, and the planes of it that more than one step needs."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.levels = grey(picture)
        self.texture = texture(self.levels)

    @cached_property
    def evened(self) -> Plane:
        return evened(self.texture)
