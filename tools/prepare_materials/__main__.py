"""Splits the public source pictures into the materials of `leftbehind train` and a held-out part.

    python -m tools.prepare_materials SOURCE OUT

docs/model.md describes SOURCE. OUT gets `train/` and `held-out/`, both materials folders, and
`held-out-pairs/`, the labelled real pairs of scenes that training never sees. `trigger/` gets the
trigger's two classes in `train/` and `held-out/`, and what is pasted into them in `train-props/`
and `held-out-props/`. Needs the `train` extra, and downloads DINOv2, DETR and SAM 2.1 to label
windows and people.
"""

import csv
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rich.progress import track

from leftbehind.vision.alignment import align
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import decode
from leftbehind.vision.regions import bounds, components
from leftbehind.vision.types import Array, Mask, Picture, Size
from tools.prepare_materials.people import PeopleFinder
from tools.prepare_materials.split import CABIN_CAMERAS, is_trained_on, part_of, trigger_part_of
from tools.prepare_materials.windows import window_masks

CAMVID_PEDESTRIAN = 9


def save(path: Path, pixels: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=88, exact=True)


def save_person(path: Path, picture: Picture, mask: Mask) -> None:
    save(path.with_suffix(".webp"), np.dstack([picture, mask.astype(np.uint8) * 255]))


def prepare_cabins(source: Path, out: Path) -> None:
    paths = sorted((source / "cabins/empty").iterdir())
    cabins = [decode(path.read_bytes()) for path in paths]
    streets = [decode(p.read_bytes()) for p in sorted(source.glob("camvid/train/images/*"))[::15]]
    for path, cabin, windows in zip(paths, cabins, window_masks(cabins, streets), strict=True):
        save(out / part_of(path) / "cabins" / f"{path.stem}.webp", cabin)
        save(out / part_of(path) / "windows" / f"{path.stem}.png", windows)


def prepare_people(source: Path, out: Path) -> None:
    finder = PeopleFinder()
    for path in track(sorted((source / "cabins/occupied").iterdir()), "Outlining people"):
        picture = decode(path.read_bytes())
        masks = finder.masks(picture)
        if masks:
            # The only infrared views of whole passengers are too few to spare.
            part = "train" if path.stem.startswith("incar-ir") else part_of(path)
            filled = cv2.medianBlur(np.any(masks, axis=0).astype(np.uint8), 7) > 0
            save_person(out / part / "people" / path.name, picture, filled)


def prepare_streets(source: Path, out: Path) -> None:
    for split, part in (("train", "train"), ("test", "train"), ("val", "held-out")):
        for number, path in enumerate(sorted(source.glob(f"camvid/{split}/images/*"))):
            picture = decode(path.read_bytes())
            if number % 8 == 0:
                save(out / part / "streets" / f"{path.stem}.webp", picture)
            labels = np.asarray(Image.open(path.parents[1] / "labels" / f"{path.stem}.png"))
            for walker in components(labels == CAMVID_PEDESTRIAN, most=1):
                box = bounds(walker)
                if box.size.height >= max(70, 1.8 * box.size.width):
                    around = box.window(Size.of(picture), 1.1, 0).slices
                    save_person(out / part / "people" / path.name, picture[around], walker[around])


def prepare_objects(source: Path, out: Path) -> None:
    for path in sorted(source.glob("objects/*/*.webp")):
        target = out / part_of(path) / "objects" / path.parent.name / path.name
        save(target, np.asarray(Image.open(path).convert("RGBA")))


def prepare_pairs(source: Path, out: Path) -> None:
    for index in sorted(source.glob("pairs/*/index.csv")):
        folder, held_out = index.parent, out / "held-out-pairs" / index.parent.name
        kept = []
        for row in csv.DictReader(index.read_text().splitlines()):
            files = {
                k: next(folder.glob(f"{k}/{row['id']}.*")) for k in ("before", "after", "mask")
            }
            if is_trained_on(folder.name, row["scene"]):
                photos = PhotoPair(files["before"].read_bytes(), files["after"].read_bytes())
                pair = photos.aligned(align(*photos.surfaces(np.eye(3))), photos.after.size.area)
                for kind, picture in zip(("before", "after"), pair, strict=True):
                    save(out / "train/unchanged" / kind / f"{row['id']}.webp", picture)
                continue
            kept.append(",".join(row.values()))
            for kind, path in files.items():
                (held_out / kind).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, held_out / kind / path.name)
        (held_out / "index.csv").write_text("\n".join(["id,scene,kind", *kept, ""]))


def prepare_trigger(source: Path, out: Path) -> None:
    """Copies what the other steps made, so it comes last."""
    copies = {
        path: Path(trigger_part_of(path), path.parent.name, path.name)
        for path in source.glob("cabins/*/*.jpg")
    }
    for part in ("train", "held-out"):
        for kind in ("people", "objects", "streets", "unchanged"):
            for path in (out / part / kind).rglob("*.webp"):
                home = "held-out" if path.stem.startswith(CABIN_CAMERAS) else part
                copies[path] = f"{home}-props" / path.relative_to(out / part)
    for path, place in copies.items():
        (out / "trigger" / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, out / "trigger" / place)


def main() -> None:
    source, out = map(Path, sys.argv[1:])
    for step in (prepare_objects, prepare_streets, prepare_pairs, prepare_cabins, prepare_people):
        step(source, out)
    prepare_trigger(source, out)


if __name__ == "__main__":
    main()
