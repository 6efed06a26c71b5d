"""With and without YOLO-guided re-segmentation: on CamVid's cars and people, and on items."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest import mock

from leftbehind.evaluation.run import figures_of, outcomes_of
from leftbehind.evaluation.trials import trial_cases
from leftbehind.models.detector import Detector
from leftbehind.pipeline import Pipeline
from leftbehind.refine.stage import Refiner
from leftbehind.training.labelled import find_cases
from leftbehind.training.materials import read_materials
from tools.compare_methods.camvid import row_for, scored
from tools.compare_methods.runs import Bench, markdown

DESIGNS = "fcn-8s-longer", "refinenet"
CLASSES = "Car", "Pedestrian", "Bicyclist"
TRIALS = 100
REAL_SET = "osd-tabletop"
COLUMNS = (
    ("any-item", "iou"),
    ("black-phone", "iou"),
    ("black-phone", "alerted"),
    ("touching", "iou"),
    ("touching", "counted"),
    ("sun", "false_alarm"),
    (REAL_SET, "iou"),
)


def streets_table(bench: Bench, camvid: Path, detector: Path) -> str:
    guiding = "--detector", detector, "--among", ",".join(CLASSES)
    rows = [
        row_for(design, camvid, *options, name=f"{design}, {name}")
        for design in DESIGNS
        for name, options in (("without", ()), ("with", guiding))
    ]
    return markdown(
        ["re-segmentation", *(f"iou of {name}" for name in CLASSES), "miou"],
        [
            [row.name, *(scores["classes"][name]["iou"] for name in CLASSES), scores["miou"]]
            for row, scores in scored(bench, "streets", rows, camvid)
            if scores
        ],
    )


def items_table(materials: Path, detector: Path) -> str:
    kinds = [kind for kind in dict(COLUMNS) if kind != REAL_SET]
    cases = trial_cases(read_materials(materials / "held-out"), range(TRIALS), kinds)
    real = find_cases(materials / "held-out-pairs" / REAL_SET)
    cases += [replace(case, set_name=REAL_SET) for case in real]
    no_refiner = mock.patch("leftbehind.pipeline.load_refiner", return_value=Refiner("", None))
    rows = []
    for name, guide, setting in (
        ("without: the first look alone", "yolo", no_refiner),
        (
            "close-ups, with no detector",
            "yolo",
            mock.patch.object(Detector, "detect", return_value=[]),
        ),
        (f"guided by `{detector.name}`", str(detector), nullcontext()),
        ("guided by `yolo`: the default", "yolo", nullcontext()),
    ):
        with setting:
            pipeline = Pipeline(detector=guide)
            figures = figures_of(list(outcomes_of(cases, pipeline, [pipeline.sensitivity])))
        rows.append([name, *(figures[kind].get(figure) for kind, figure in COLUMNS)])
    return markdown(["re-segmentation", *(f"{kind}: {figure}" for kind, figure in COLUMNS)], rows)
