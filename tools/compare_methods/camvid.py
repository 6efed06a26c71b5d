"""The segmenters on CamVid's test split."""

from pathlib import Path

from leftbehind.evaluation.confusion import PIXEL_FIGURES
from leftbehind.models.catalogue import DESIGNS, Network, Task
from tools.compare_methods.runs import Bench, Row, Scores, answer_to, markdown

EPOCHS, BACKBONE = 80, "resnet18"


def row_for(design: str, camvid: Path, *scoring: object, name: str | None = None) -> Row:
    backbone = ("--backbone", BACKBONE) if DESIGNS[design].backbones else ()
    training = camvid, "--epochs", EPOCHS, "--batch-size", 16, *backbone
    return Row(name or " ".join(map(str, (design, *scoring))), design, training, scoring)


def scored(bench: Bench, table: str, rows: list[Row], camvid: Path) -> list[tuple[Row, Scores]]:
    def score(model: str, row: Row) -> Scores:
        return answer_to("eval", camvid / "test", "--model", model, *row.scoring)

    return list(zip(rows, bench.scores(table, rows, score), strict=True))


def camvid_table(bench: Bench, camvid: Path) -> str:
    rows = [row_for(d.name, camvid) for d in DESIGNS.values() if d.task == Task.SEGMENT]
    rows += [
        row_for(design, camvid, "--stitch", 4) for design in (Network.FCN_32S, Network.RECURRENT)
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
