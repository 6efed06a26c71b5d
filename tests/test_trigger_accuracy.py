"""The shipped trigger on photos that it was not trained on. docs/trigger.md has the figures."""

import numpy as np
import pytest

from leftbehind.evaluation.frames import answers_of, labelled_frames, percent_right
from leftbehind.evaluation.pasted_frames import pasted_figures
from leftbehind.models.classifier import FrameClassifier
from leftbehind.training.class_folders import PhotoClass, find_classes
from leftbehind.training.materials import read_classes
from leftbehind.vision.zones import blanked
from tools.prepare_materials.split import part_of, trigger_part_of

WINDOWS = [
    np.array([[0.2, 0], [0.8, 0], [0.75, 0.15], [0.25, 0.15]]),
    np.array([[0.88, 0], [1, 0], [1, 0.5], [0.9, 0.4]]),
]


@pytest.fixture(scope="module")
def trigger():
    return FrameClassifier()


@pytest.fixture(scope="module")
def held_out(test_data):
    return [
        PhotoClass(each.name, [path for path in each.files if trigger_part_of(path) == "held-out"])
        for each in find_classes(test_data / "data/cabins", None)
    ]


def test_photos_from_unseen_sources_are_sorted(trigger, held_out):
    answers = answers_of(trigger, labelled_frames(*held_out))
    unseen = [answer for answer in answers if "seatbelt-" not in answer.name]
    assert len(unseen) == 60
    assert percent_right(unseen) >= 97
    assert percent_right([answer for answer in answers if answer.positive]) >= 97


@pytest.mark.parametrize(
    "change",
    [
        lambda picture: picture[..., [0, 0, 0]] // 2,
        lambda picture: blanked(picture, WINDOWS),
    ],
    ids=["dim and grey", "ignored windows"],
)
def test_the_camera_does_not_decide_the_class(trigger, held_out, change):
    frames = ((name, side, change(picture)) for name, side, picture in labelled_frames(*held_out))
    assert percent_right(answers_of(trigger, frames)) >= 95


def test_coats_and_bags_are_not_passengers(trigger, held_out, test_data, tmp_path):
    for path in (test_data / "data").glob("objects/*/*.webp"):
        if part_of(path) == "held-out":
            link = tmp_path / path.relative_to(test_data / "data")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
    assert pasted_figures(trigger, read_classes(*held_out, tmp_path))["with_luggage"] >= 92
