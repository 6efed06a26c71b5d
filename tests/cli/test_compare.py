import json
import shutil

import numpy as np
import pytest
from PIL import Image

from leftbehind.models.catalogue import SHIPPED
from tests.support.cabins import PICTURES, iou, pair_bytes, pixels, saved, true_mask
from tests.support.cli import leftbehind

BEFORE, AFTER = PICTURES / "phone/before.jpg", PICTURES / "phone/after.jpg"


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def test_one_pair_gives_json_a_mask_and_an_overlay(tmp_path):
    mask, overlay = tmp_path / "new/mask.PNG", tmp_path / "overlay.jpg"
    done = leftbehind("compare", BEFORE, AFTER, "--json", "--mask", mask, "--overlay", overlay)

    result = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (0, "")
    assert (result["verdict"], result["reason"]) == ("items", None)
    assert {"label", "confidence", "box_xyxy", "outline"} <= set(result["items"][0])
    assert iou(np.asarray(Image.open(mask)) == 255, true_mask("phone")) > 0.75
    assert Image.open(overlay).size == (960, 720)


def test_an_inconclusive_pair_is_a_verdict_and_not_an_error():
    done = leftbehind("compare", BEFORE, PICTURES / "covered-lens/after.jpg")
    assert done.returncode == 0
    assert done.stdout.startswith("inconclusive: something covers the lens")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a JPEG"),
        (AFTER.read_bytes()[:30_000], "cut short"),
        (None, "No such file"),
    ],
    ids=["empty", "text", "cut short", "absent"],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, data, cause):
    bad = tmp_path / "[red]bad.jpg"
    if data is not None:
        bad.write_bytes(data)
    done = leftbehind("compare", bad, AFTER)
    assert (done.returncode, done.stdout) == (2, "")
    assert str(bad) in done.stderr
    assert cause in done.stderr


def test_a_folder_matches_names_and_a_bad_pair_fails_alone(tmp_path):
    before, after = pair_bytes()
    write(
        tmp_path,
        {
            "Before/Cab.7.JPG": before,
            "after/cab.7.jpeg": saved(pixels(), "PNG"),
            "Before/cut.jpg": before,
            "after/cut.jpg": after[:30_000],
            "after/lonely.jpg": after,
            "Before/twice.jpg": before,
            "after/twice.jpg": after,
            "after/twice.png": after,
            "after/.DS_Store": b"",
            "after/Thumbs.db": b"",
            "out/cut.png": b"a mask from an earlier run",
        },
    )
    done = leftbehind("compare", "--pairs", tmp_path, "--out", tmp_path / "out")

    results = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("out/*.json")}
    assert {name: (r["verdict"], r["reason"]) for name, r in results.items()} == {
        "cab.7": ("items", None),
        "cut": ("inconclusive", "photo_damaged"),
        "lonely": ("inconclusive", "photo_missing"),
        "twice": ("inconclusive", "photo_missing"),
    }
    assert [path.name for path in tmp_path.glob("out/*.png")] == ["cab.7.png"]
    assert done.returncode == 2
    assert all(name in done.stderr for name in ("after/cut.jpg", "lonely.jpg", "twice.png"))


def test_photos_are_never_overwritten(tmp_path):
    photo = saved(pixels(), "PNG")
    write(tmp_path, {"before/a.png": photo, "after/a.png": photo})
    target = tmp_path / "after/a.png"
    assert leftbehind("compare", "--pairs", tmp_path, "--out", target.parent).returncode == 2
    assert leftbehind("compare", BEFORE, target, "--mask", target).returncode == 2
    assert target.read_bytes() == photo


def test_a_model_and_a_detector_can_be_given_by_path(tmp_path):
    mine = shutil.copytree(SHIPPED, tmp_path / "mine")
    options = "--json", "--model", mine, "--detector", mine / "yolo.onnx"
    assert json.loads(leftbehind("compare", BEFORE, AFTER, *options).stdout)["model"][:5] == "mine@"


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--model", "defualt", "no model 'defualt'"),
        ("--model", "siamese-fuse", "comes untrained"),
        ("--model", "segnet", "labels single pictures, but"),
        ("--model", PICTURES, "lacks first-look"),
        ("--sensitivity", "50", "from 0 to 1"),
        ("--sensitivity", "nan", "from 0 to 1"),
        ("--detector", BEFORE, "cannot be loaded"),
        ("--detector", SHIPPED / "first-look.onnx", "no known YOLO layout"),
    ],
)
def test_a_wrong_model_is_explained(option, value, cause):
    done = leftbehind("compare", BEFORE, AFTER, option, value)
    assert done.returncode == 2
    assert cause in done.stderr


def test_every_listed_model_can_be_used():
    entries = json.loads(leftbehind("models", "--json").stdout)
    assert {"default", "yolo", "siamese-spp", "overfeat"} <= {entry["name"] for entry in entries}
    for entry in (entry for entry in entries if entry["use"].startswith("--")):
        done = leftbehind("compare", BEFORE, AFTER, entry["use"], entry["name"])
        assert done.stdout.startswith("items\n")
