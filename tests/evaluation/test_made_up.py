import numpy as np
import pytest

from leftbehind.evaluation.ordinary_rides import make_ride
from leftbehind.evaluation.trials import ITEMS, KINDS, PEOPLE, make_trial
from leftbehind.training.materials import read_materials


@pytest.fixture(scope="module")
def materials(materials_folder):
    return read_materials(materials_folder)


@pytest.mark.parametrize("name", KINDS)
def test_a_trial_is_repeatable_and_marks_only_what_came(materials, name):
    (trial,), (again,) = (make_trial(materials, name, 0) for _ in range(2))
    assert (trial.before, trial.after) == (again.before, again.after)
    assert np.any(trial.mask) == (name in ITEMS | PEOPLE)


def test_a_ride_s_item_shows_in_one_of_its_two_views(materials, monkeypatch):
    monkeypatch.setattr("leftbehind.evaluation.ordinary_rides.ITEM_SHARE", 1)
    views = sorted((pair.kind, pair.mask.any()) for pair in make_ride(materials, 0))
    assert views == [("added", True), ("unchanged", False)]
