"""Finds the labelled pictures in what a user points at: one set, or a folder of splits."""

from pathlib import Path

from leftbehind.pair_folders import FolderError, subfolders
from leftbehind.training.pictures.folders import holds_label_folders, read_label_folders
from leftbehind.training.pictures.sets import PictureSet

TRAINING = ("train", "training")
VALIDATION = ("val", "valid", "validation")
TEST = ("test", "testing", *VALIDATION)


def split_of(data: Path, names: tuple[str, ...]) -> Path | None:
    children = subfolders(data) if data.is_dir() else {}
    return next((children[name] for name in names if name in children), None)


def read_pictures(data: Path, split: tuple[str, ...]) -> PictureSet:
    """Of a folder of splits, the first that has one of these names."""
    place = split_of(data, split) or data
    if holds_label_folders(place) and not _coco_files(place):
        return read_label_folders(place)
    found = [place] if place.is_file() else _coco_files(place)
    if len(found) != 1:
        raise FolderError(
            f"{place} holds several JSON files: give the one to use"
            if found
            else f"{place} must be a COCO JSON file, or a folder with images/ and labels/, or "
            f"hold such a folder named '{split[0]}'"
        )
    from leftbehind.training.pictures.coco import read_coco

    return read_coco(found[0])


def _coco_files(folder: Path) -> list[Path]:
    """Beside folders of labels, a JSON file is taken for a note."""
    places = [
        subfolders(folder).get("annotations"),
        None if holds_label_folders(folder) else folder,
    ]
    files = (path for place in places if place for path in sorted(place.glob("*")))
    return [path for path in files if path.suffix.lower() == ".json" and path.name[0] != "."]
