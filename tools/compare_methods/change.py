"""The thesis's chapter 5: every way to compare two photos, on the same data."""

from pathlib import Path

from leftbehind.models.catalogue import DEFAULT, DESIGNS, WATERSHED
from tools.compare_methods.runs import Bench, Row, Scores, answer_to, markdown

BUDGET = "--start-from", "imagenet", "--examples", 2_000, "--batch-size", 4
BACKBONE = "--backbone", "resnet18"
FIGURES = "pixel_accuracy", "miou", "dice", "iou", "found", "missed", "false_alarm"
TIMED_PAIRS = 10


def change_table(bench: Bench, materials: Path) -> str:
    """`materials` is what `tools.prepare_materials` wrote."""
    training = materials / "train", *BUDGET
    rows = [
        Row(WATERSHED, WATERSHED),
        *(
            Row(name, name, (*training, "--design", name, *BACKBONE))
            for name in DESIGNS
            if name.startswith("siamese")
        ),
        Row("default, on the same budget", DEFAULT, training),
        Row("default, as shipped", DEFAULT),
    ]

    def score(model: str, _: Row) -> Scores:
        timed = answer_to("bench", "compare", "--model", model, "--count", TIMED_PAIRS)
        scored = answer_to("eval", materials / "held-out-pairs", "--model", model)
        return scored["all"] | {
            "ms": timed["figures"][0]["value"],
            "sets": scored,
            "machine": timed["machine"],
        }

    return markdown(
        ["method", *FIGURES, "CPU ms a pair"],
        [
            [row.name, *map(scores.get, FIGURES), scores.get("ms")]
            for row, scores in zip(rows, bench.scores("change", rows, score), strict=True)
        ],
    )
