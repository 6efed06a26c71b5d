"""Looks closely at each candidate, and gives the pair its result."""

from collections.abc import Iterable
from dataclasses import dataclass

from leftbehind.models.catalogue import WATERSHED, Network, detector_file, model_folder
from leftbehind.models.detector import Detector
from leftbehind.models.labels import PERSON
from leftbehind.models.onnx_runtime import OnnxChangeNetwork
from leftbehind.refine.moved import match_moved
from leftbehind.refine.resegmentation import Resegmenter
from leftbehind.refine.thing import Thing
from leftbehind.results import alignment_of, inconclusive, item_of, settled
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, CHANGE_REMOVED, Analysis
from leftbehind.v1.result_pb2 import (
    REASON_UNCERTAIN_CHANGE,
    VERDICT_CLEAR,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    Item,
    PairResult,
)
from leftbehind.vision.pair import PhotoPair

# Between these two, a change is too weak to raise an alert and too strong to promise `clear`.
LEAST_CONFIDENCE = 0.85
MOST_CONFIDENCE_TO_CLEAR = 0.5
CERTAIN_PERSON = 0.75


@dataclass(frozen=True)
class Refiner:
    # None for the watershed model, whose regions stand as they are.
    networks: tuple[OnnxChangeNetwork, Detector] | None


def load_refiner(model: str = "default", detector: str = "yolo", threads: int = 1) -> Refiner:
    if model == WATERSHED:
        return Refiner(None)
    second_look = OnnxChangeNetwork(Network.SECOND_LOOK.graph(model_folder(model)), threads)
    return Refiner((second_look, Detector(detector_file(detector), threads)))


def refine(analysis: Analysis, photos: PhotoPair, refiner: Refiner) -> Analysis:
    if analysis.HasField("result"):
        return analysis
    appeared, removed = (
        [candidate for candidate in analysis.candidates if candidate.change == change]
        for change in (CHANGE_APPEARED, CHANGE_REMOVED)
    )
    if refiner.networks is None:
        regions = [candidate.region for candidate in appeared]
        verdict = VERDICT_ITEMS if regions else VERDICT_CLEAR
        return settled(analysis, PairResult(verdict=verdict, items=regions))
    resegmenter = Resegmenter(*refiner.networks, photos, alignment_of(analysis))
    return settled(analysis, decide(*resegmenter.appeared_and_removed(appeared, removed)))


def decide(appeared: list[Thing], removed: list[Thing]) -> PairResult:
    appeared = [thing for thing in appeared if thing.confidence > MOST_CONFIDENCE_TO_CLEAR]
    removed = [thing for thing in removed if thing.confidence >= LEAST_CONFIDENCE]
    old_places = match_moved(appeared, removed)
    new = [thing for index, thing in enumerate(appeared) if index not in old_places]
    sure = [thing for thing in new if thing.confidence >= LEAST_CONFIDENCE]
    people, items = _people_and_items(sure)

    if people:
        result = PairResult(verdict=VERDICT_OCCUPIED)
    elif items:
        result = PairResult(verdict=VERDICT_ITEMS)
    elif new:
        result = inconclusive(REASON_UNCERTAIN_CHANGE, "something changed that may be an item")
    else:
        result = PairResult(verdict=VERDICT_CLEAR)
    result.items.extend(_items(items))
    result.moved.extend(_items(appeared[index] for index in old_places))
    result.removed.extend(
        _items(thing for index, thing in enumerate(removed) if index not in old_places.values())
    )
    return result


def _people_and_items(things: list[Thing]) -> tuple[list[Thing], list[Thing]]:
    """`occupied` holds back the alert for an item, so a small, doubtful person must not cause it.

    Whatever lies within a person's box is more likely a hand or a sleeve than lost property.
    """
    items = [thing for thing in things if thing.label != PERSON]
    largest_item = max((item.area for item in items), default=0)
    people = [
        thing
        for thing in things
        if thing.label == PERSON
        and (thing.confidence * thing.person_vote >= CERTAIN_PERSON or thing.area > largest_item)
    ]
    boxes = [person.outline.box for person in people]
    return people, [i for i in items if all(i.outline.box.share_within(box) < 0.7 for box in boxes)]


def _items(things: Iterable[Thing]) -> list[Item]:
    ranked = sorted(things, key=lambda thing: (-thing.confidence, -thing.area))
    return [item_of(thing.outline, thing.confidence, thing.label) for thing in ranked]
