"""Runs a trained segmenter on pictures of any size."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from leftbehind.models.catalogue import Design, Network, Task, model_folder
from leftbehind.models.errors import ModelError
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.models.specs import SegmenterSpec
from leftbehind.segmentation import windows
from leftbehind.segmentation.stitching import stitched
from leftbehind.segmentation.tiles import USUAL_TILE, tiles_of
from leftbehind.vision.classes import Regrouping
from leftbehind.vision.detections import Detection
from leftbehind.vision.photos import resize, shrink
from leftbehind.vision.types import Array, Picture, Plane, Size


@dataclass(frozen=True)
class Viewing:
    """How a segmenter is to look at pictures."""

    # The long side that they are shrunk to, if not that of training.
    side: int | None = None
    tile: int = USUAL_TILE
    # For shift-and-stitch, each way.
    shifts: int = 1
    threads: int = field(default_factory=cv2.getNumberOfCPUs)


class Labeller:
    def __init__(self, model: str, viewing: Viewing) -> None:
        folder = model_folder(model, Task.SEGMENT)
        (network,) = Design.of(folder).networks
        self._network = OnnxNetwork(network.graph(folder), viewing.threads)
        self.spec = SegmenterSpec.of(self._network.metadata)
        self._stride, self._viewing = int(self._network.metadata["stride"]), viewing
        if self._stride % viewing.shifts:
            raise ModelError(
                f"a {network} has a stride of {self._stride}, which {viewing.shifts} shifts do "
                "not divide"
            )
        self.side, self.tile = viewing.side or self.spec.side, viewing.tile
        self.gives_boxes = network == Network.OVERFEAT
        self._scales = windows.SCALES if self.gives_boxes else (1,)
        self.regroup({})

    def regroup(self, regrouping: Regrouping) -> None:
        """From now on, an ignored class is never answered, and merged ones pool their chances."""
        self.legend, table = self.spec.legend.regrouped(regrouping)
        self.legend.check()
        count = len(self.spec.legend.names)
        self._members = (table[:count] == np.arange(len(self.legend.names))[:, None]).astype(
            np.float32
        )
        self.shares = tuple((self._members @ self.spec.shares).tolist())

    def scale_for(self, size: Size) -> float:
        """How much a picture is shrunk by."""
        return min(1, self.side / max(size))

    def label(self, picture: Picture) -> Plane:
        """Each pixel's place in the `legend`."""
        frame, small = Size.of(picture), shrink(picture, self.side)
        labels = np.empty(frame[::-1], np.uint8)
        for tile in tiles_of(Size.of(small), self.tile):
            seen, owned = (box.rescaled(Size.of(small), frame) for box in tile)
            found = likeliest(self.chances(small[tile.seen.slices]), seen.size)
            labels[owned.slices] = found[owned.shifted(-seen.x1, -seen.y1).slices]
        return labels

    def chances(self, picture: Picture) -> Array:
        """Classes x rows x columns that span the picture as it is. Each scale has an equal vote."""
        size, step = Size.of(picture), self._stride // self._viewing.shifts
        # Half size takes a quarter of the memory, and is still finer than the cells.
        grid = size if step == 1 else _scaled(size, 0.5)
        total = np.zeros((len(self.legend.names), *grid[::-1]), np.float32)
        for scale in self._scales:
            scaled = resize(picture, _scaled(size, scale))
            logits = stitched(self._cells, scaled, self._stride, self._viewing.shifts)
            # The last cells reach past the picture.
            across, down = np.divide(Size.of(scaled), grid) / step
            to_cells = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
            flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            dense = [cv2.warpAffine(p, to_cells, grid, None, flags, border) for p in logits]
            total += self._as_chances(np.stack(dense)) / len(self._scales)
        return total

    def detect(self, picture: Picture) -> list[Detection]:
        """Only if it `gives_boxes`."""
        return windows.accumulated(
            list(self._windows(picture)), self.legend.names, Size.of(picture)
        )

    def _windows(self, picture: Picture) -> Iterator[windows.Windows]:
        frame, small = Size.of(picture), shrink(picture, self.side)
        for scale in self._scales:
            scaled = resize(small, size := _scaled(Size.of(small), scale))
            for seen, owned in tiles_of(size, self.tile):
                logits, reach, whole = (o[0] for o in self._network.run(scaled[seen.slices])[1:])
                within = owned.shifted(-seen.x1, -seen.y1)
                found = windows.windows_of(
                    self._as_chances(logits), reach, whole, self._stride, within
                )
                corners = (found.corners + seen[:2] * 2) * np.tile(np.divide(frame, size), 2)
                yield found._replace(corners=corners)

    def _cells(self, picture: Picture) -> Array:
        logits: Array = self._network.run(picture)[1][0]
        if not np.isfinite(logits).all():
            raise ModelError("the network's output is not finite")
        return logits

    def _as_chances(self, logits: Array) -> Array:
        kept = self._members.any(axis=0)
        odds = np.exp(logits[kept] - logits[kept].max(axis=0))
        return np.tensordot(self._members[:, kept], odds / odds.sum(axis=0), 1)


def likeliest(chances: Iterable[Plane], size: Size) -> Plane:
    """The likeliest class at each pixel of a size, a class at a time to spare memory."""
    best, labels = np.full(size[::-1], -1, np.float32), np.zeros(size[::-1], np.uint8)
    for label, plane in enumerate(chances):
        enlarged = cv2.resize(plane, size)
        np.putmask(labels, enlarged > best, label)
        np.maximum(best, enlarged, out=best)
    return labels


def _scaled(size: Size, scale: float) -> Size:
    return Size(*(max(1, round(side * scale)) for side in size))
