"""Names for the kinds of array that pass between steps."""

from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs do not track element types, so these document rather than enforce them.
Picture: TypeAlias = NDArray[Any]  # height x width x 3, RGB, uint8
Plane: TypeAlias = NDArray[Any]  # height x width, one number a pixel
Mask: TypeAlias = NDArray[Any]  # height x width, bool
Homography: TypeAlias = NDArray[Any]  # 3 x 3, float64
Array: TypeAlias = NDArray[Any]
Colour: TypeAlias = tuple[int, int, int]


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def of(cls, array: Array) -> "Size":
        return cls(array.shape[1], array.shape[0])

    @property
    def area(self) -> int:
        return self.width * self.height

    def fitted(self, long_side: int) -> "Size":
        """The same shape, shrunk to `long_side` if it is larger."""
        scale = min(1, long_side / max(self))
        return Size(*(max(1, round(side * scale)) for side in self))

    def with_area(self, area: float, multiple: int = 32) -> "Size":
        """The size of about this shape and that area whose sides a network can halve."""
        aspect = min(max(self.width / self.height, 1 / 4), 4)
        sides = (area * aspect) ** 0.5, (area / aspect) ** 0.5
        return Size(*(max(1, round(side / multiple)) * multiple for side in sides))
