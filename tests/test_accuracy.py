"""The default model on photos that it was not trained on. docs/model.md has the full figures."""

import numpy as np
import pytest
from PIL import Image

from leftbehind.evaluation.run import figures_of, outcomes_of
from leftbehind.evaluation.trials import KINDS, trial_cases
from leftbehind.pipeline import Pipeline
from leftbehind.results import DEFAULT_SENSITIVITY
from leftbehind.training.labelled import find_cases
from leftbehind.training.masks import ADDED
from leftbehind.training.materials import read_materials
from leftbehind.vision.photos import decode
from tools.prepare_materials.split import part_of

# No scene of these sets is trained on.
UNSEEN_SETS = [
    "gqcnn-workspace",
    "neg-shadow",
    "osd-emptied",
    "osd-removed",
    "osd-tabletop",
    "people-proxy",
]
TRIALS = 16
# About two standard errors of so few trials below the documented figures.
LEAST_RIGHT = dict.fromkeys(KINDS, 81) | {
    **dict.fromkeys(["any-item", "half-a-person"], 68),
    **dict.fromkeys(["black-phone", "clear-bottle", "half-hidden", "replacement"], 56),
    "only-moved": 50,
    # These cabins have no window masks, so windows are drawn onto them.
    "street": 62,
    **dict.fromkeys(["small-keys", "on-a-moved-thing"], 25),
}


def scored(cases):
    return figures_of(list(outcomes_of(cases, Pipeline(), [DEFAULT_SENSITIVITY])))


@pytest.fixture(scope="module")
def real(test_data):
    sets = (test_data / "data/pairs" / name for name in UNSEEN_SETS)
    return scored([case for folder in sets for case in find_cases(folder)])["all"]


@pytest.fixture(scope="module")
def everyday(test_data, tmp_path_factory):
    data, folder = test_data / "data", tmp_path_factory.mktemp("held-out")
    links = {path: f"cabins/{path.name}" for path in data.glob("cabins/empty/*")}
    links |= {path: path.relative_to(data) for path in data.glob("objects/*/*.webp")}
    for path in (path for path in links if part_of(path) == "held-out"):
        (folder / links[path]).parent.mkdir(parents=True, exist_ok=True)
        (folder / links[path]).symlink_to(path)
    (folder / "streets").symlink_to(data / "camvid/val/images")
    (folder / "people").mkdir()
    for case in find_cases(data / "pairs/people-proxy"):
        (pair,) = case.load()
        person = (pair.mask == ADDED).astype(np.uint8) * 255
        if person.any(axis=1).sum() > 120:
            Image.fromarray(np.dstack([decode(pair.after), person])).save(
                folder / f"people/{case.id}.png"
            )
    return scored(trial_cases(read_materials(folder), range(TRIALS)))


def test_real_items_are_found_and_outlined(real):
    assert real["iou"] >= 90
    assert real["found"] >= 96
    assert real["missed"] == 0


def test_real_false_alarms_are_rare(real):
    assert real["false_alarm"] <= 2
    assert real["cleared"] >= 90


def test_real_people_are_not_items(real):
    assert real["occupied"] >= 85


@pytest.mark.parametrize("name", KINDS)
def test_everyday_case(everyday, name):
    assert everyday[name]["right"] >= LEAST_RIGHT[name]


def test_names_are_far_more_often_right_than_wrong(everyday):
    assert everyday["all"]["named"] >= 35
    assert everyday["all"]["misnamed"] <= everyday["all"]["named"] / 3
