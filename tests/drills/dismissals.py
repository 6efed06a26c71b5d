"""How often a dismissed thing stays quiet, hides another, and is seen to go."""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2

from leftbehind.dismissals import dismissal_of, is_still_there
from leftbehind.evaluation.staging import Stage, dice_for
from leftbehind.pipeline import Pipeline
from leftbehind.results import outline_of
from leftbehind.training.materials import read_materials
from leftbehind.training.synthesis.looks import Look
from leftbehind.v1.analysis_pb2 import CameraSetup
from leftbehind.v1.result_pb2 import VERDICT_CLEAR
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import encode_jpeg, resize
from leftbehind.vision.types import Size

HARSH = {"sun": 0.5, "shade": 0.3, "lamp": 0.3, "infrared": 0.15, "grain": 0.3}
_materials = cache(lambda folder: read_materials(Path(folder)))
_pipeline = cache(Pipeline)


def dismissals(_folder, materials, every=1):
    """Dismisses each object of a materials folder in one made-up pair, then stages later rides."""
    numbers = range(0, len(_materials(materials).objects), every)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        outcomes = list(pool.map(rides_after_dismissing, [materials] * len(numbers), numbers))
    happened, tried = Counter(), Counter()
    for name, did_happen in (each for outcome in outcomes for each in outcome):
        happened[name] += did_happen
        tried[name] += 1
    return {name: f"{happened[name]} of {count}" for name, count in tried.items()}


def rides_after_dismissing(folder, number):
    cv2.setNumThreads(0)
    materials, dice = _materials(folder), dice_for("dismissals", number)
    cabin, cut_out = dice.choice(materials.cabins), materials.objects[number]

    def photos(*sprites, **light):
        stage = Stage(materials, cabin, dice)
        stage.light(recolour=False, **light)
        for sprite in sprites:
            stage.put(replace(sprite, opacity=1), False, True)
        return tuple(map(encode_jpeg, stage.shoot()))

    stage = Stage(materials, cabin, dice)
    place, long_side = stage.spot((0.2, 0.8)), dice.spread(50, 170)
    own = stage.posed(Look.of(cut_out), place, long_side)
    first = photos(own)
    if len(items := _pipeline().compare(*first).items) != 1:
        return []
    dismissal = dismissal_of(*first, outline_of(items[0]))
    dismissal.id = "own"

    def is_hushed(pair):
        result = _pipeline().compare(*pair, CameraSetup(dismissals=[dismissal]))
        return result.verdict == VERDICT_CLEAR and bool(result.dismissed)

    def is_there(pair):
        return is_still_there(dismissal, Photo(pair[1], "after"))

    def in_its_box(other):
        size = Size.of(own.alpha)
        return replace(own, colour=resize(other.colour, size), alpha=resize(other.alpha, size))

    again, harsh = photos(own), photos(own, **HARSH)
    kin = [
        each for each in materials.objects if each.label == cut_out.label and each is not cut_out
    ]
    twins = [
        in_its_box(stage.posed(Look.of(each), place, long_side))
        for each in kin[:: len(kin) // 3 + 1]
    ]
    small = stage.posed(stage.look(), place, max(32, 0.45 * long_side))
    return [
        ("quiet, in other light", is_hushed(again)),
        ("quiet, in harsh light", is_hushed(harsh)),
        *(("another of its kind, fitted to its box, hidden", is_hushed(photos(t))) for t in twins),
        ("something on top of it hidden", is_hushed(photos(own, small))),
        ("itself in another place hidden", is_hushed(photos(replace(own, top=own.top - 70)))),
        ("taken to have gone while there", not is_there(again)),
        ("the same in harsh light", not is_there(harsh)),
        *(("taken to be there when gone", is_there(photos(**light))) for light in ({}, HARSH)),
    ]
