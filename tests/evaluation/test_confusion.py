import numpy as np
import pytest

from leftbehind.evaluation.confusion import confusion_of, pixel_figures
from leftbehind.evaluation.pictures import average_precision
from leftbehind.vision.classes import IGNORED


def test_the_figures_of_a_case_that_can_be_counted():
    truth = np.uint8([0, 0, 0, 0, 1, 1, IGNORED, IGNORED])
    answer = np.uint8([0, 0, 0, 2, 1, 0, 3, 1])
    confusion = confusion_of(truth, answer, 4)

    assert confusion[:2].tolist() == [[3, 0, 1, 0], [1, 1, 0, 0]]
    # Class 2 is only answered, which costs it its IoU. Class 3 is nowhere, and does not count.
    assert pixel_figures(confusion) == pytest.approx(
        {
            "pixel_accuracy": 100 * 4 / 6,
            "class_accuracy": 100 * (3 / 4 + 1 / 2) / 2,
            "miou": 100 * (3 / 5 + 1 / 2 + 0) / 3,
            "dice": 100 * (6 / 8 + 2 / 3 + 0) / 3,
        }
    )


def test_the_most_classes_do_not_overflow():
    assert confusion_of(np.uint8([254]), np.uint8([253]), 255)[254, 253] == 1


def test_average_precision_counts_things_that_were_never_found():
    claims = [(0.5, True), (0.9, True), (0.7, False), (0.6, True), (0.1, False)]
    assert average_precision(claims, things=4) == pytest.approx(100 * (1 + 0.75 + 0.75) / 4)
    assert average_precision([], things=2) == 0
