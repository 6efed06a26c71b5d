import json

import pytest
from PIL import Image

from tests.support.cabins import saved, true_mask
from tests.support.cli import leftbehind
from tests.support.materials import write_labelled


def test_eval_scores_made_up_pairs_and_shows_the_worst(materials_folder, tmp_path):
    gallery = tmp_path / "worst.jpg"
    options = "--model", "watershed", "--trials", 1, "--json", "--gallery", gallery
    figures = json.loads(leftbehind("eval", materials_folder, *options).stdout)
    assert figures["shadows"]["false_alarm"] == 100
    assert figures["person"] == {"right": 0, "occupied": 0, "wrongly_clear": 0}
    assert figures["too_dark"] == {"right": 100, "wrongly_clear": 0}
    assert Image.open(gallery).size == (1920, 1920)


def test_eval_scores_rides_and_plots_the_sensitivity(materials_folder, tmp_path):
    done = leftbehind(
        "eval", materials_folder, "--rides", 6, "--json", "--curve", tmp_path / "c.png"
    )
    assert json.loads(done.stdout)["rides"]["cleared"] > 50
    assert Image.open(tmp_path / "c.png").size == (960, 400)


def test_eval_scores_labelled_pairs_and_names_a_mask_that_does_not_fit(tmp_path):
    write_labelled(tmp_path)
    figures = json.loads(leftbehind("eval", tmp_path, "--json").stdout)["all"]
    assert figures["iou"] > 75
    (_, false), (missed, right) = figures["confusion"]
    assert missed + right == true_mask("phone").sum()
    assert figures["iou"] == pytest.approx(100 * right / (right + missed + false))
    assert figures["iou"] < figures["miou"] < figures["dice"] < figures["pixel_accuracy"]

    (tmp_path / "mask/cab7.png").write_bytes(saved(true_mask("phone")[::2], "PNG"))
    done = leftbehind("eval", tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "'cab7'" in done.stderr
    assert "Traceback" not in done.stderr
