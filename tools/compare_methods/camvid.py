"""The segmenters on CamVid's test split."""

from pathlib import Path

from leftbehind.evaluation.confusion import PIXEL_FIGURES
from leftbehind.models.catalogue import DESIGNS, Network
from tools.compare_methods.runs import Bench, Row, Scores, answer_to, markdown

LONGER = "-longer"
# The long side, the epochs and further options: what one CPU core does in half an hour or less.
BUDGETS = {
    Network.SEGNET: (96, 9, "--loss", "cross-entropy", "--batch-size", 8),
    Network.FCN_32S: (240, 4),
    Network.FCN_16S: (240, 4),
    Network.FCN_8S: (240, 4),
    f"{Network.FCN_8S}{LONGER}": (360, 8),
    Network.REFINENET: (240, 3),
    Network.PSPNET: (240, 3),
    Network.RECURRENT: (128, 14, "--patches", 0),
    Network.OVERFEAT: (360, 3),
}


def row_for(model: str, camvid: Path, *scoring: object, name: str | None = None) -> Row:
    design = model.removesuffix(LONGER)
    backbone = ("--backbone", "resnet18") if DESIGNS[design].backbones else ()
    size, epochs, *further = BUDGETS[model]
    budget = "--size", size, "--epochs", epochs, "--batch-size", 4, *further
    training = camvid, "--design", design, *backbone, *budget
    return Row(name or " ".join(map(str, (model, *scoring))), model, training, scoring)


def scored(bench: Bench, table: str, rows: list[Row], camvid: Path) -> list[tuple[Row, Scores]]:
    def score(model: str, row: Row) -> Scores:
        return answer_to("eval", camvid / "test", "--model", model, *row.scoring)

    return list(zip(rows, bench.scores(table, rows, score), strict=True))


def camvid_table(bench: Bench, camvid: Path) -> str:
    rows = [row_for(model, camvid) for model in BUDGETS]
    rows += [
        row_for(design, camvid, "--stitch", 2) for design in (Network.FCN_32S, Network.RECURRENT)
    ]
    return markdown(
        ["network", *PIXEL_FIGURES, "box_ap of cars"],
        [
            [
                row.name,
                *map(scores.get, PIXEL_FIGURES),
                scores.get("classes", {}).get("Car", {}).get("box_ap"),
            ]
            for row, scores in scored(bench, "camvid", rows, camvid)
        ],
    )
