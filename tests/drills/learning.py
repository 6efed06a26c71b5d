"""What `learn` gains for a made-up fleet whose cabins have something that the model never saw."""

import json
from pathlib import Path

import cv2
import numpy as np

from leftbehind.evaluation.scoring import claims
from leftbehind.evaluation.staging import Stage, dice_for
from leftbehind.pipeline import Pipeline
from leftbehind.results import item_of
from leftbehind.training.example_sets import write_set
from leftbehind.training.labelled import LabelledPair
from leftbehind.training.materials import read_materials
from leftbehind.v1.example_pb2 import Example
from leftbehind.v1.result_pb2 import VERDICT_CLEAR
from leftbehind.vision.photos import encode_jpeg, resize
from leftbehind.vision.regions import bounds, grown, trace
from leftbehind.vision.types import Size
from tests.support.up import leftbehind


def learning(folder, materials, rides_each=24, minutes=10, pairs=None):
    """Each cabin is a vehicle, with a screen whose advert changes during two rides in three.

    `pairs` is a folder of labelled pairs, which show what the new model has forgotten.
    """
    materials, pipeline = read_materials(Path(materials)), Pipeline()
    examples = (
        _as_staff_would_decide(f"{vehicle}-{ride}", _ride(materials, vehicle, ride), pipeline)
        for vehicle in range(len(materials.cabins))
        for ride in range(rides_each)
    )
    counts = write_set(folder / "set", filter(None, examples))
    command = "learn", folder / "set", "--out", folder / "model", f"--minutes={minutes}", "--json"
    done = leftbehind(*command, timeout=None)
    assert done.returncode == 0, done.stderr
    figures = {"examples": dict(counts)} | json.loads(done.stdout)
    for name, model in (("old", "default"), ("new", folder / "model")) if pairs else ():
        scored = leftbehind("eval", pairs, "--model", model, "--json")
        figures[f"{name}, on the other pairs"] = json.loads(scored.stdout)["all"]
    return figures


def _ride(materials, vehicle, number):
    dice, fitting = dice_for("ride", f"{vehicle} {number}"), dice_for("screen", vehicle)
    stage = Stage(materials, materials.cabins[vehicle], dice)
    stage.light(recolour=False)
    size = Size(width := fitting.randint(70, 120), width * 5 // 8)
    x, y = fitting.randint(40, 480), fitting.randint(60, 140)
    advert = _advert(materials, size, dice)
    for photo in (stage.scene.before, stage.scene.after):
        cv2.rectangle(photo, (x - 7, y - 7), (x + size[0] + 6, y + size[1] + 6), (18, 18, 20), -1)
        photo[y : y + size.height, x : x + size.width] = advert
        advert = _advert(materials, size, dice) if number % 3 else advert
    if dice.chance(0.4):
        stage.leave(stage.look())
    before, after = map(encode_jpeg, stage.shoot())
    return LabelledPair(before, after, "added" if stage.mask.any() else "unchanged", stage.mask)


def _advert(materials, size, dice):
    """Some goods on a plain ground, and a line of text."""
    goods = resize(dice.choice(materials.objects).rgba, Size(size.width // 2, size.height))
    advert = np.full((size.height, size.width, 3), dice.colour(), np.uint8)
    half, shown = advert[:, : size.width // 2], goods[..., 3] > 127
    half[shown] = goods[shown, :3]
    price = f"{dice.randint(1, 99)}.99"
    cv2.putText(advert, price, (size.width // 2, size.height // 2), 0, 0.4, (255, 255, 255))
    return advert


def _as_staff_would_decide(name, pair, pipeline):
    result = pipeline.compare(pair.before, pair.after)
    example = Example(id=name, vehicle_id=name.partition("-")[0], kind=pair.kind)
    example.before, example.after = pair.before, pair.after
    truths = [claim.true for claim in claims(pair, result)]
    example.added.extend(item for item, true in zip(result.items, truths, strict=True) if true)
    if example.added:
        example.source = "confirmed"
    elif pair.kind == "added":
        example.source, example.kind = "missed", "added-boxes"
        box = bounds(grown(pair.mask > 0, 5))
        example.added.append(item_of(trace(np.ones((8, 8), bool), box), 1))
    elif result.items or result.verdict == VERDICT_CLEAR:
        example.source = "dismissed" if result.items else "clear"
    else:
        # Nobody says anything of an inconclusive ride.
        return None
    return example
