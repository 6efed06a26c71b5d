"""The classes that a picture's pixels are labelled with, and how they are merged or ignored."""

import colorsys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.boxes import Box
from leftbehind.vision.types import Array, Colour, Mask, Plane

# In a plane of labels: no class.
IGNORED = 255
MOST_CLASSES = IGNORED
_GOLDEN = (5**0.5 - 1) / 2

# For some classes, the name that each goes by instead, or None if it is ignored.
Regrouping = Mapping[str, str | None]


class ClassError(ValueError):
    """A class is named that there is not, or too few are left."""


@dataclass(frozen=True)
class Legend:
    """Names match whatever their letter case."""

    names: tuple[str, ...]
    colours: tuple[Colour, ...]

    @classmethod
    def of(cls, names: Sequence[str]) -> "Legend":
        return cls(tuple(names), tuple(map(_distinct_colour, range(len(names)))))

    def find(self, name: str) -> int | None:
        folded = [each.casefold() for each in self.names]
        return folded.index(name.casefold()) if name.casefold() in folded else None

    def indices(self, names: Iterable[str]) -> list[int]:
        found = {name: self.find(name) for name in names}
        if missing := [name for name, index in found.items() if index is None]:
            raise ClassError(f"there is no class '{missing[0]}' among {', '.join(self.names)}")
        return [index for index in found.values() if index is not None]

    def regrouped(self, regrouping: Regrouping) -> tuple["Legend", Array]:
        """The classes that remain, and a table from each old label to its new one.

        A merged class takes the place and the colour of its first member.
        """
        targets = {name.casefold(): target for name, target in regrouping.items()}
        legend, table = Legend((), ()), np.full(IGNORED + 1, IGNORED, np.uint8)
        for index, (name, colour) in enumerate(zip(self.names, self.colours, strict=True)):
            if (target := targets.get(name.casefold(), name)) is not None:
                if legend.find(target) is None:
                    legend = Legend((*legend.names, target), (*legend.colours, colour))
                table[index] = legend.indices([target])[0]
        return legend, table

    def check(self) -> None:
        """That it can be a model's."""
        if len(self.names) < 2:
            raise ClassError("at least two classes are needed, after any are merged or ignored")


def _distinct_colour(index: int) -> Colour:
    """However many there are, neighbours in the list lie far apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb(
        (0.58 + index * _GOLDEN) % 1, (0.6, 0.9, 0.75)[index % 3], (1, 0.7)[index // 4 % 2]
    )
    return round(255 * red), round(255 * green), round(255 * blue)


def balancing_weights(shares: Sequence[float]) -> Array:
    """Median-frequency balancing: the median class's share over each one's. 0 for absent ones."""
    present = np.array(shares) > 0
    frequencies = np.where(present, shares, np.inf)
    return np.asarray(np.median(frequencies[present]) / frequencies)


def things_in(labels: Plane, shortest: int, longest: int) -> Iterator[tuple[int, Box, Mask]]:
    """Each region of one class that the frame does not cut, with a long side within these."""
    inner = Box(1, 1, labels.shape[1] - 1, labels.shape[0] - 1)
    for label in np.flatnonzero(np.bincount(labels.ravel())[:IGNORED]).tolist():
        _, owners, stats, _ = cv2.connectedComponentsWithStats((labels == label).view(np.uint8))
        for index, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
            box = Box(left, top, left + width, top + height)
            if shortest <= max(box.size) <= longest and box.share_within(inner) == 1:
                yield label, box, owners == index
