"""A set of labelled pictures, whatever kind of files it came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leftbehind.pair_folders import FolderError, read_photo
from leftbehind.vision.classes import Legend, Regrouping
from leftbehind.vision.photos import PhotoError, decode, upright_size
from leftbehind.vision.types import Array, Picture, Plane, Size

# Data sets mark what nobody labelled with a class of one of these names.
VOID_NAMES = ("void", "unlabelled", "unlabeled", "undefined", "ignore")


@dataclass(frozen=True)
class Sample:
    photo: Path
    # Each pixel's place in the set's legend, or IGNORED.
    labels: Callable[[], Plane]

    def size(self) -> Size:
        try:
            return upright_size(read_photo(self.photo))
        except PhotoError as error:
            raise FolderError(f"{self.photo}: {error}") from error

    def load(self) -> tuple[Picture, Plane]:
        try:
            picture, labels = decode(read_photo(self.photo)), self.labels()
        except PhotoError as error:
            raise FolderError(f"{self.photo}: {error}") from error
        if Size.of(picture) != Size.of(labels):
            raise FolderError(
                "{} is {}x{} when upright, but its labels are {}x{}".format(
                    self.photo, *Size.of(picture), *Size.of(labels)
                )
            )
        return picture, labels


@dataclass(frozen=True)
class PictureSet:
    legend: Legend
    samples: Sequence[Sample]

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def regrouped(self, regrouping: Regrouping) -> "PictureSet":
        return self.relabelled(*self.legend.regrouped(dict.fromkeys(VOID_NAMES) | dict(regrouping)))

    def relabelled(self, legend: Legend, table: Array) -> "PictureSet":
        """`table` gives the new label for each old one."""
        return PictureSet(
            legend, [replace(s, labels=partial(_looked_up, s.labels, table)) for s in self.samples]
        )

    def in_terms_of(self, legend: Legend, regrouping: Regrouping) -> "PictureSet":
        """With a model's classes, which may come in another order, or be more."""
        own = self.regrouped(regrouping)
        if strangers := [name for name in own.legend.names if legend.find(name) is None]:
            raise FolderError(
                f"the labels have a class '{strangers[0]}', but the model knows only "
                f"{', '.join(legend.names)}: rename it, or use --ignore or --merge"
            )
        table = own.legend.regrouped({})[1]
        table[: len(own.legend.names)] = legend.indices(own.legend.names)
        return own.relabelled(legend, table)


def _looked_up(labels: Callable[[], Plane], table: Array) -> Plane:
    return table.take(labels())
