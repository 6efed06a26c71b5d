"""Finds the labelled pictures in what a user points at: one set, or a folder of splits."""

from importlib.util import find_spec
from pathlib import Path

from leftbehind.pair_folders import FolderError, subfolders
from leftbehind.training.class_folders import picture_files
from leftbehind.training.pictures.folders import read_label_folders
from leftbehind.training.pictures.sets import PictureSet

Names = tuple[str, ...]
TRAINING = ("train", "training")
VALIDATION = ("val", "valid", "validation")
TEST = ("test", "testing", *VALIDATION)
PICTURE_FOLDERS = ("images", "imgs", "img_dir", "pictures", "photos", "jpegimages")
LABEL_FOLDERS = ("labels", "masks", "annotations", "ann_dir", "segmentationclass")


def has_split(data: Path, split: Names) -> bool:
    """As `train/images/`, or as `images/train/`."""
    return any(_child(folder, split) for folder in (data, _child(data, PICTURE_FOLDERS)))


def read_pictures(data: Path, split: Names) -> PictureSet:
    """Of a folder of splits, the first that has one of these names."""
    place = _child(data, split) or data
    pictures, labels = _child(place, PICTURE_FOLDERS), _label_folder(place)
    if pictures and labels:
        if _child(pictures, TRAINING + TEST):
            own_pictures, own_labels = _child(pictures, split), _child(labels, split)
            if not (own_pictures and own_labels):
                raise FolderError(f"{pictures} and {labels} must both hold a split '{split[0]}'")
            pictures, labels = own_pictures, own_labels
        is_split = place.resolve().name.lower() in TRAINING + TEST
        return read_label_folders(pictures, labels, [place, *[place.resolve().parent] * is_split])
    found = [place] if place.is_file() else _coco_files(place)
    if len(found) != 1:
        raise FolderError(
            f"{place} holds several JSON files: give the one to use"
            if found
            else f"{place} must be a COCO JSON file, or a folder with images/ and labels/ that "
            f"both hold pictures, or hold such a folder named '{split[0]}'"
        )
    if find_spec("pycocotools") is None:
        raise FolderError("COCO JSON needs the 'train' extra: run pip install '.[train]'")
    from leftbehind.training.pictures.coco import read_coco

    return read_coco(found[0])


def _child(folder: Path | None, names: Names) -> Path | None:
    children = subfolders(folder) if folder else {}
    return next((children[name] for name in names if name in children), None)


def _label_folder(place: Path) -> Path | None:
    """A folder of that name can also hold XML, JSON or YOLO's text files."""
    named = (_child(place, (name,)) for name in LABEL_FOLDERS)
    return next((folder for folder in named if folder and picture_files(folder)), None)


def _coco_files(folder: Path) -> list[Path]:
    places = filter(None, (_child(folder, ("annotations",)), folder))
    files = (path for place in places for path in sorted(place.glob("*")))
    return [path for path in files if path.suffix.lower() == ".json" and path.name[0] != "."]
