"""Finds the photos in a folder of two classes, each a subfolder."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.pair_folders import FolderError, photo_files, read_photo
from leftbehind.vision.photos import PhotoError, decode
from leftbehind.vision.types import Picture

# A class of one of these names can only be the negative one.
ABSENCES = ("empty", "free", "vacant", "unoccupied", "negative", "none", "background")


@dataclass(frozen=True)
class PhotoClass:
    # In lower case.
    name: str
    files: list[Path]


def find_classes(
    folder: Path, positive: str | None, model: TriggerSpec | None = None
) -> tuple[PhotoClass, PhotoClass]:
    """The negative class and the positive one.

    That need not be named if a model already catches it, or if the other is plainly an absence.
    """
    first, second = sorted(_two_classes(folder), key=lambda each: each.name not in ABSENCES)
    both = f"'{first.name}' or '{second.name}'"
    if positive is None and model is not None and model.positive in (first.name, second.name):
        positive = model.positive
    if positive is None:
        if first.name not in ABSENCES or second.name in ABSENCES:
            raise FolderError(f"say which class the trigger is to catch: --positive {both}")
        return first, second
    if positive.lower() not in (first.name, second.name):
        raise FolderError(f"{folder} has no class '{positive}': give --positive {both}")
    return (first, second) if positive.lower() == second.name else (second, first)


def read_picture(path: Path, long_side: int) -> Picture:
    try:
        return decode(read_photo(path), long_side)
    except PhotoError as error:
        raise FolderError(f"{path}: {error}") from error


def _two_classes(folder: Path) -> list[PhotoClass]:
    if not folder.is_dir():
        raise FolderError(f"{folder} is not a folder")
    try:
        found = [
            PhotoClass(child.name.lower(), picture_files(child)) for child in _children(folder)
        ]
    except OSError as error:
        raise FolderError(f"{error.filename}: {error.strerror}") from error
    classes = [each for each in found if each.files]
    names = [each.name for each in classes]
    if "train" in names and {"test", "val", "valid", "validation"} & set(names):
        raise FolderError(f"{folder} holds splits, not classes: give one, such as its 'train'")
    if len(classes) != 2 or len(set(names)) != 2:
        raise FolderError(
            f"{folder} must hold two folders of photos, one for each class, but has "
            f"{', '.join(names) or 'none'}"
        )
    return classes


def _children(folder: Path) -> list[Path]:
    """Without the folders that archivers, file servers and notebooks leave."""
    return [c for c in sorted(folder.glob("*/")) if not c.name.startswith((".", "@", "__"))]


def picture_files(folder: Path) -> list[Path]:
    """At any depth. Files that are not named like pictures, such as notes, are passed over."""
    opened = {
        suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN
    }
    photos = [path for path in photo_files(folder) if path.suffix.lower() in opened]
    return photos + [path for child in _children(folder) for path in picture_files(child)]
