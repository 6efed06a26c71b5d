"""The work behind `leftbehind segment`, apart from its options so that `--help` stays quick."""

import json
from collections.abc import Callable
from pathlib import Path

import cv2
import typer

from leftbehind.cli.class_options import names_in, regrouping_of
from leftbehind.cli.comparing import save_picture, written
from leftbehind.cli.errors import UsageError
from leftbehind.cli.segment import SegmentOptions
from leftbehind.cli.tables import print_table
from leftbehind.models.catalogue import SHIPPED, detector_file
from leftbehind.models.detector import Detector
from leftbehind.models.errors import ModelError
from leftbehind.pair_folders import read_photo
from leftbehind.segmentation import painting
from leftbehind.segmentation.guided import Guide
from leftbehind.segmentation.labeller import Labeller, Viewing
from leftbehind.segmentation.segmenting import Segmenting
from leftbehind.segmentation.tiles import USUAL_TILE
from leftbehind.vision.classes import ClassError, Legend, Regrouping
from leftbehind.vision.detections import Detection
from leftbehind.vision.photos import PhotoError, decode
from leftbehind.vision.types import Picture


def load_segmenting(
    model: str,
    detector: str | None,
    options: SegmentOptions,
    *labelled: Legend,
    threads: int | None = None,
) -> tuple[Segmenting, Regrouping]:
    """With what is merged and ignored, which may also be classes that only `labelled` has."""
    if (detector is None) != (options.among is None):
        raise UsageError(
            "--detector and --among go together, for a model that labels single pictures"
        )
    threads = threads or cv2.getNumberOfCPUs()
    viewing = Viewing(options.size, options.tile or USUAL_TILE, options.stitch or 1, threads)
    try:
        labeller = Labeller(model, viewing)
        regrouping = regrouping_of(options.ignore, options.merge, labeller.spec.legend, *labelled)
        labeller.regroup(regrouping)
        if detector is None:
            return Segmenting(labeller), regrouping
        rivals = sorted(set(labeller.legend.indices(names_in(options.among or ""))))
        if len(rivals) < 2:
            raise UsageError("--among needs two classes or more, such as car,bus")
        return Segmenting(labeller, Guide(_detecting(detector, threads), rivals)), regrouping
    except (ModelError, ClassError) as error:
        raise UsageError(error) from error


def _detecting(detector: str, threads: int) -> Callable[[Picture], list[Detection]]:
    if not Path(detector).is_dir():
        return Detector(detector_file(detector, SHIPPED), threads).detect
    overfeat = Labeller(detector, Viewing(threads=threads))
    if not overfeat.gives_boxes:
        raise UsageError(f"{detector} gives no boxes: of the segmenters, only an overfeat does")
    return overfeat.detect


def segment_one(
    segmenting: Segmenting, path: Path, overlay: Path | None, mask: Path | None, as_json: bool
) -> None:
    targets = [target.resolve() for target in (overlay, mask) if target]
    if len({path.resolve(), *targets}) <= len(targets):
        raise UsageError("the picture, --overlay and --mask must be different files")
    if mask and mask.suffix.lower() != ".png":
        raise UsageError("--mask must be a .png, which keeps each class exact")
    try:
        picture = decode(read_photo(path))
        labels, boxes = segmenting.labels(picture), segmenting.boxes(picture)
    except (PhotoError, ModelError) as error:
        raise UsageError(f"{path}: {error}") from error
    legend = segmenting.labeller.legend
    if mask:
        with written(mask):
            painting.label_image(labels, legend).save(mask)
    if overlay:
        save_picture(painting.overlay(picture, labels, legend, boxes), overlay)

    classes = [
        {
            "name": name,
            "label": label,
            "colour": "#" + bytes(legend.colours[label]).hex(),
            "percent": round(share, 2),
        }
        for name, share in painting.shares_of(labels, legend).items()
        for label in legend.indices([name])
    ]
    things = [
        {"label": b.name, "confidence": round(b.score, 3), "box_xyxy": list(b.box)} for b in boxes
    ]
    if as_json:
        size = {"width": picture.shape[1], "height": len(picture)}
        typer.echo(json.dumps(size | {"classes": classes, "boxes": things}))
        return
    for rows in filter(None, (classes, things)):
        print_table(list(rows[0]), (list(row.values()) for row in rows))
    if overlay:
        typer.echo(f"The overlay is in {typer.format_filename(overlay)}", err=True)
