"""From staff's decisions to a training set, and from that to a model and its report."""

import csv
import json
import shutil

import numpy as np
import pytest

from leftbehind.cli.learning import Report
from leftbehind.evaluation.keeping_aside import learnt_vehicles, part, vehicles_in
from leftbehind.pair_folders import FolderError
from leftbehind.rides.examples import is_in_sample
from leftbehind.samples import PICTURES
from leftbehind.training.boxed_items import narrowed
from leftbehind.training.labelled import Case, find_cases
from leftbehind.training.masks import ADDED, EITHER
from leftbehind.vision.regions import bounds, grown
from tests.support.cabins import MASKS, noise_photo, pixels, true_mask
from tests.support.cli import leftbehind
from tests.support.desk import found
from tests.support.fleet import CLEAR
from tests.support.services import stored_photos
from tests.support.waiting import eventually


def fleet_of(count, with_items=range(100)):
    kinds = ("added" if number in with_items else "unchanged" for number in range(count))
    return [
        Case("set", f"{number}{pair}", None, {"vehicle": f"cab-{number}", "kind": kind})
        for number, kind in enumerate(kinds)
        for pair in "ab"
    ]


async def test_decisions_misses_and_the_sample_export_as_labelled_pairs(desk_with, tmp_path):
    async with desk_with(keep_clear_share=1, keep_photos_seconds=1e-3) as desk:
        for name in ("confirmed", "dismissed", "open", "erased"):
            await desk.ride(found("phone", "bag"), name, vehicle_id=name)
        for name in ("clear", "missed", "unboxed"):
            await desk.ride(CLEAR, name, vehicle_id=name)
        for name in ("confirmed", "erased"):
            await desk.decide("returned", ride=name)
        await desk.decide("dismissed", ride="dismissed")
        await desk.post("/rides/missed/misses", kind="keys", camera="left", box="25,50 50,75")
        await desk.post("/rides/unboxed/misses", kind="keys", camera="left")
        await desk.fleet.call("set_zones", "clear", "left", {"top": [(0, 0), (1, 0), (0, 0.2)]})
        await desk.fleet.call("erase_ride", "erased")
        await desk.settled()

        said = (await desk.fleet.command("examples", tmp_path / "set")).stdout
        assert "not empty" in (await desk.fleet.command("examples", tmp_path / "set")).stderr

    assert said.endswith("1 clear, 1 confirmed, 1 dismissed, 1 missed\n")
    cases = find_cases(tmp_path / "set")
    assert all(case.columns["vehicle"] == case.columns["source"] for case in cases)
    pairs = {case.columns["source"]: case.load()[0] for case in cases}
    assert {(p.before, p.after) for p in pairs.values()} == {(noise_photo(0), noise_photo(1))}
    # In the first item, in the second, which nobody has decided, in the box, and in the zone.
    rows, columns = (25, 25, 60, 2), (12, 52, 50, 2)
    assert {name: (p.kind, *p.mask[rows, columns]) for name, p in pairs.items()} == {
        "confirmed": ("added", ADDED, EITHER, 0, 0),
        "dismissed": ("unchanged", 0, EITHER, 0, 0),
        "missed": ("added-boxes", 0, 0, ADDED, 0),
        "clear": ("unchanged", 0, 0, 0, EITHER),
    }


async def test_no_clear_ride_is_kept_unless_the_fleet_asks(desk_with, tmp_path):
    async with desk_with(keep_photos_seconds=1e-3) as desk:
        await desk.ride(CLEAR)
        await eventually(lambda: len(stored_photos(desk.fleet.context)) == 1)

        assert "no examples yet" in (await desk.fleet.command("examples", tmp_path / "set")).stderr


def test_the_sample_is_the_share_that_was_asked_for():
    assert 170 < sum(is_in_sample(f"ride-{number}", 0.02) for number in range(10_000)) < 230


@pytest.mark.parametrize("scene", ["phone", "bag"])
def test_a_box_teaches_the_items_own_pixels(scene):
    truth = true_mask(scene)
    boxed = np.zeros(truth.shape, np.uint8)
    boxed[bounds(grown(truth, 10)).slices] = ADDED

    mask = narrowed(pixels(scene, "before"), pixels(scene), boxed)

    assert truth[mask == ADDED].mean() > 0.8 > truth[boxed > 0].mean()
    assert (mask[truth] == ADDED).mean() > 0.3
    assert ((mask > 0) == (boxed > 0)).all()


def test_a_fifth_of_the_vehicles_is_kept_aside_and_none_that_the_model_knows():
    first = part(fleet_of(20), learnt=())
    second = part(fleet_of(40), learnt=vehicles_in(first.to_learn))

    assert (len(vehicles_in(first.aside)), len(vehicles_in(second.aside))) == (4, 8)
    assert not vehicles_in(first.aside) & vehicles_in(first.to_learn)
    assert not vehicles_in(second.aside) & (vehicles_in(first.to_learn + second.to_learn))


@pytest.mark.parametrize("with_items", [(0, 1), (4, 7), (2, 9)])
def test_some_of_the_pairs_aside_have_an_item_and_some_have_none(with_items):
    aside = part(fleet_of(10, with_items), learnt=()).aside

    assert {case.columns["kind"] for case in aside} == {"added", "unchanged"}


@pytest.mark.parametrize(
    ("count", "learnt", "named", "cause"),
    [
        (1, (), (), "a vehicle to learn from"),
        (2, ("cab-0", "cab-1"), (), "new to the model"),
        (3, ("cab-0",), ("CAB-0",), "has learnt from cab-0"),
        (3, (), ("cab-9",), "no vehicle cab-9"),
    ],
)
def test_a_score_that_would_not_be_fair_is_refused(count, learnt, named, cause):
    with pytest.raises(FolderError, match=cause):
        part(fleet_of(count), learnt, named)


def test_the_report_says_when_the_new_model_finds_less(tmp_path):
    old, new = ({"all": {"found": 100 - missed, "missed": missed}} for missed in (0, 5))

    assert "Keep the old one" in Report(1, ["a"], {}, old, new).as_text(tmp_path)
    assert "Keep the old one" not in Report(1, ["a"], {}, new, old).as_text(tmp_path)


def test_one_command_fine_tunes_and_scores_on_the_vehicles_aside(tmp_path):
    rows = [
        ("phone", "added-boxes", "cab-1", "missed"),
        ("bag", "added", "cab-2", "confirmed"),
        ("sun-moved", "unchanged", "cab-2", "dismissed"),
    ]
    folder, out = tmp_path / "set", tmp_path / "model"
    for side in ("before", "after", "mask"):
        (folder / side).mkdir(parents=True)
        for scene, *_ in rows:
            source = MASKS / f"{scene}.png" if side == "mask" else PICTURES / scene / f"{side}.jpg"
            shutil.copy(source, folder / side / f"{scene}{source.suffix}")
    with (folder / "index.csv").open("w") as file:
        csv.writer(file).writerows([("id", "kind", "vehicle", "source"), *rows])

    done = leftbehind(
        "learn", folder, "--out", out, "--minutes=0.02", "--keep-aside=cab-2", "--json"
    )

    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["learnt_pairs"], report["vehicles_aside"]) == (1, ["cab-2"])
    for figures in (report["old"], report["new"]):
        assert (figures["confirmed"]["alerted"], figures["dismissed"]["false_alarm"]) == (100, 0)
    assert report["old"]["all"]["iou"] != report["new"]["all"]["iou"]
    assert learnt_vehicles(out) == {"cab-1"}
