import pytest

from leftbehind.evaluation.frames import Answer, frame_figures


def figures(negatives, positives):
    sides = {False: negatives, True: positives}
    answers = [Answer(str(c), side, c, 0.002) for side, chances in sides.items() for c in chances]
    return frame_figures(answers, "empty", "vehicle")


def test_the_figures_of_a_worked_example():
    assert figures([0.1, 0.2, 0.6, 0.7], [0.3, 0.5, 0.8, 0.9]) == {
        "positive": "vehicle",
        "frames": 8,
        "accuracy": 62.5,
        "recall": 75,
        "specificity": 50,
        "f1": pytest.approx(100 * 6 / 9),
        "auc": pytest.approx(100 * 12 / 16),
        "cpu_ms": 2,
        "confusion": {"empty": {"empty": 2, "vehicle": 2}, "vehicle": {"empty": 1, "vehicle": 3}},
        "wrong": ["0.6", "0.7", "0.3"],
    }


@pytest.mark.parametrize(
    ("negatives", "positives", "auc"),
    [([0, 0.1], [0.2], 100), ([1], [0, 0.9], 0), ([0.4, 0.4], [0.4], 50), ([0, 1], [1], 75)],
)
def test_auc_ignores_the_threshold_and_counts_ties_as_half(negatives, positives, auc):
    assert figures(negatives, positives)["auc"] == pytest.approx(auc)
