"""Makes a segmenter's examples: crops of labelled pictures, zoomed, mirrored and lit anew."""

from statistics import median_low

import cv2
import numpy as np
import torch
from torch import Tensor

from leftbehind.models.blocks import as_planes
from leftbehind.models.overfeat import STRIDE as WINDOW_STRIDE
from leftbehind.pair_folders import FolderError
from leftbehind.training.pictures.sets import PictureSet
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.fields import Fields, powered
from leftbehind.vision.classes import IGNORED, things_in
from leftbehind.vision.photos import shrink
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Array, Picture, Plane, Size

LARGEST_CROP = 352
# Of a larger picture, a crop would show too little to tell what it is of.
USUAL_MOST_SIDE = 1024
# From a picture that has to be read anew, which costs far more than a crop does.
CROPS_A_READING = 4
ZOOMS = 0.7, 2.0
MOST_BYTES_HELD = 2 * 2**30
# The long sides of things that count as whole within one of OverFeat's windows.
WHOLE_THING_PX = 24, 240


class Album:
    """Labelled pictures, shrunk to one long side. It holds as many as fit, and reads the rest anew.

    Making it reads every one, so that a bad file stops a run at its start.
    """

    def __init__(self, pictures: PictureSet, side: int | None = None) -> None:
        sizes = [sample.size() for sample in pictures]
        self.side = side or min(median_low(max(size) for size in sizes), USUAL_MOST_SIDE)
        short_side = median_low(min(size.fitted(self.side)) for size in sizes)
        self.crop = int(np.clip(short_side // 32 * 32, 64, LARGEST_CROP))
        self._pictures = pictures
        self._held: list[tuple[Picture, Plane]] = []
        counts, room = np.zeros(IGNORED + 1), MOST_BYTES_HELD
        for index in range(len(self)):
            picture, labels = self[index]
            counts += np.bincount(labels.ravel(), minlength=IGNORED + 1)
            if (room := room - picture.nbytes - labels.nbytes) > 0:
                self._held.append((picture, labels))
        counts = counts[: len(pictures.legend.names)]
        if not counts.any():
            raise FolderError("no pixel of the pictures has a class that is not ignored")
        self.shares = tuple((counts / counts.sum()).tolist())

    def __len__(self) -> int:
        return len(self._pictures.samples)

    def __getitem__(self, index: int) -> tuple[Picture, Plane]:
        if index < len(self._held):
            return self._held[index]
        picture, labels = self._pictures.samples[index].load()
        picture = shrink(picture, self.side)
        return picture, cv2.resize(labels, Size.of(picture), interpolation=cv2.INTER_NEAREST_EXACT)

    @property
    def is_held(self) -> bool:
        return len(self._held) == len(self)

    @property
    def crops_an_epoch(self) -> float:
        """As many as have the pixels of all the pictures."""
        return sum(s.size().fitted(self.side).area for s in self._pictures) / self.crop**2


def crops(album: Album, count: int, dice: Dice) -> list[tuple[Picture, Plane]]:
    made: list[tuple[Picture, Plane]] = []
    while len(made) < count:
        picture, labels = album[dice.randrange(len(album))]
        wanted = 1 if album.is_held else min(CROPS_A_READING, count - len(made))
        made += [_cropped(picture, labels, album.crop, dice) for _ in range(wanted)]
    return made


def crops_with_boxes(album: Album, count: int, dice: Dice) -> list[tuple[Picture, Plane, Array]]:
    return [(picture, labels, _reaches(labels)) for picture, labels in crops(album, count, dice)]


def relit(pictures: Tensor) -> Tensor:
    """N x H x W x 3 bytes, each with an exposure, a contrast and colours of its own."""
    planes = as_planes(pictures)
    dice = Fields(planes)
    planes = torch.lerp(planes.mean(1, keepdim=True), planes, dice.spread(0.6, 1.5))
    gain = dice.spread(0.7, 1.3) * dice.normal(0.05, 3).exp()
    return (powered(planes * gain, dice.spread(0.7, 1.4)) * 255).round().byte().permute(0, 2, 3, 1)


def _cropped(picture: Picture, labels: Plane, side: int, dice: Dice) -> tuple[Picture, Plane]:
    zoom = dice.spread(*ZOOMS)
    left, top = (_start(extent * zoom - side, side, dice) for extent in Size.of(picture))
    # To the crop from the picture, by the pixels' centres.
    centring = (zoom - 1) / 2
    mapping = np.array([[zoom, 0, centring - left], [0, zoom, centring - top]])
    if dice.chance(0.5):
        mapping[0] = [0, 0, side - 1] - mapping[0]
    size = (side, side)
    return (
        cv2.warpAffine(picture, mapping, size, borderMode=cv2.BORDER_REPLICATE),
        cv2.warpAffine(labels, mapping, size, flags=cv2.INTER_NEAREST, borderValue=(IGNORED,)),
    )


def _start(spare: float, side: int, dice: Dice) -> float:
    """Often right at an edge, which would otherwise be seen far less than the middle."""
    low, high = sorted((0, spare))
    return min(max(dice.uniform(low - side / 8, high + side / 8), low), high)


def _reaches(labels: Plane) -> Array:
    """For each window, how far the thing at its centre reaches to the left, top, right, bottom."""
    rows, columns = (
        line[WINDOW_STRIDE // 2 :: WINDOW_STRIDE] for line in map(np.arange, labels.shape)
    )
    across, down = np.meshgrid(columns + 0.5, rows + 0.5)
    reaches = np.zeros((4, *across.shape), np.float32)
    # A crop can reach past its picture, whose edge cuts things as well.
    picture = bounds(labels != IGNORED)
    for _, box, mask in things_in(labels, *WHOLE_THING_PX):
        if any(np.equal(box, picture)):
            continue
        owned = mask[np.ix_(rows, columns)]
        sides = np.stack([across - box.x1, down - box.y1, box.x2 - across, box.y2 - down])
        reaches[:, owned] = sides[:, owned]
    return reaches
