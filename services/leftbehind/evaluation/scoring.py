"""The accuracy figures of docs/training.md."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from leftbehind.evaluation.confusion import confusion_of
from leftbehind.models.labels import UNKNOWN
from leftbehind.results import RANKING, items_mask, outline_of, reason_name
from leftbehind.training.labelled import LabelledPair
from leftbehind.training.masks import ADDED, EITHER
from leftbehind.v1.result_pb2 import (
    VERDICT_CLEAR,
    VERDICT_INCONCLUSIVE,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    PairResult,
)
from leftbehind.vision.classes import IGNORED
from leftbehind.vision.regions import components, grown, paint
from leftbehind.vision.types import Array, Mask, Size

FIGURES = (
    *("right", "iou", "found", "alerted", "missed", "false_alarm", "cleared", "unsure", "occupied"),
    *("wrongly_clear", "true_alerts", "counted", "named", "misnamed"),
)
# An average over sets weighs these by set, so that one large set cannot hide a poor small one.
BY_SET = ("iou", "found")
NOTHING_ADDED = ("unchanged", "removed", "moved")
LEAST_ITEM_PIXELS = 40
MOST_ITEMS = 64
PIXEL_CLASSES = ("unchanged", "added")

Marks = dict[str, list[float]]


class Claim(NamedTuple):
    """One reported item."""

    confidence: float
    true: bool


def mark(pair: LabelledPair, result: PairResult) -> Marks:
    """One pair's contribution to each figure that applies to it."""
    if pair.kind in NOTHING_ADDED:
        return _mark_nothing_added(pair, result)
    if pair.kind in ("added", "added-boxes"):
        return _mark_added(pair, result)
    marks: Marks = {"wrongly_clear": [result.verdict == VERDICT_CLEAR]}
    if pair.kind == "occupied":
        occupied = result.verdict == VERDICT_OCCUPIED
        return marks | {"right": [occupied], "occupied": [occupied]}
    return marks | {"right": [reason_name(result.reason) == pair.kind]}


def mark_ride(pairs: Sequence[LabelledPair], results: Sequence[PairResult]) -> Marks:
    verdict = min((result.verdict for result in results), key=RANKING.index)
    alerted, cleared = verdict == VERDICT_ITEMS, verdict == VERDICT_CLEAR
    true = any(c.true for pair, r in zip(pairs, results, strict=True) for c in claims(pair, r))
    marks: Marks = {"unsure": [verdict == VERDICT_INCONCLUSIVE], "true_alerts": [true] * alerted}
    if any(pair.kind == "added" for pair in pairs):
        return marks | {"alerted": [alerted and true], "missed": [cleared]}
    return marks | {"false_alarm": [alerted], "cleared": [cleared]}


def pixel_confusion(pair: LabelledPair, result: PairResult) -> Array:
    """Between `PIXEL_CLASSES`. Empty for a pair whose mask is no outline of what was added."""
    if pair.kind not in ("added", *NOTHING_ADDED):
        return np.zeros((2, 2), np.int64)
    truth = np.where(pair.mask == EITHER, IGNORED, pair.mask == ADDED).astype(np.uint8)
    return confusion_of(truth, (items_mask(result) > 0) & (result.verdict == VERDICT_ITEMS), 2)


def claims(pair: LabelledPair, result: PairResult) -> list[Claim]:
    """An item is true if a fifth of it lies on, or right beside, something that was added."""
    if pair.kind == "occupied" or not result.items:
        return []
    added, rated = grown(pair.mask == ADDED, 2), []
    for item in result.items:
        outlined = paint([outline_of(item)], Size.of(pair.mask)) > 0
        true = bool(added[outlined].mean() >= 0.2)
        if true or (pair.mask[outlined] == EITHER).mean() < 0.5:
            rated.append(Claim(item.confidence, true))
    return rated


def _is_unsure(result: PairResult) -> bool:
    return result.verdict == VERDICT_INCONCLUSIVE


def _mark_nothing_added(pair: LabelledPair, result: PairResult) -> Marks:
    marks: Marks = {"unsure": [_is_unsure(result)]}
    if result.items and (pair.mask[items_mask(result) > 0] == EITHER).mean() >= 0.5:
        return marks
    cleared = result.verdict == VERDICT_CLEAR
    told = {"removed": result.removed, "moved": result.moved}.get(pair.kind, True)
    alerted = result.verdict == VERDICT_ITEMS
    return marks | {
        "right": [cleared and bool(told)],
        "false_alarm": [alerted],
        "cleared": [cleared],
    }


def _mark_added(pair: LabelledPair, result: PairResult) -> Marks:
    alerted, added = result.verdict == VERDICT_ITEMS, pair.mask == ADDED
    # An outline that raised no alert helps nobody.
    outlined = (items_mask(result) > 0) & (pair.mask != EITHER) & alerted
    true_items = [claim.true for claim in claims(pair, result)] if alerted else []
    found = _found(added, outlined, 0.25 if pair.kind == "added-boxes" else 0.5)
    marks: Marks = {
        "right": [any(true_items) and all(found)],
        "found": found,
        "alerted": [alerted],
        "missed": [result.verdict == VERDICT_CLEAR],
        "unsure": [_is_unsure(result)],
    }
    if pair.kind == "added":
        marks["iou"] = [float((outlined & added).sum() / max((outlined | added).sum(), 1))]
    if pair.labels and alerted:
        marks["counted"] = [len(result.items) == len(pair.labels)]
    if true_items == [True] and len(pair.labels) == 1 and pair.labels != (UNKNOWN,):
        name = result.items[0].label
        marks |= {"named": [name in pair.labels], "misnamed": [name not in (*pair.labels, UNKNOWN)]}
    return marks


def badness(marks: Marks) -> float:
    """Ranks pairs for a gallery: wrong verdicts first, then poor outlines."""
    bad = {"missed": 4, "wrongly_clear": 4, "false_alarm": 3, "unsure": 1}
    good = {
        "right": 1,
        "occupied": 1,
        "alerted": 1,
        "cleared": 1,
        "found": 1,
        "iou": 1,
    }
    shortfalls = [weight * (1 - fmean(marks[f])) for f, weight in good.items() if marks.get(f)]
    return sum(shortfalls) + sum(weight * sum(marks.get(f, [])) for f, weight in bad.items())


def summarise(marked: Iterable[tuple[str, Marks]]) -> dict[str, dict[str, float]]:
    """Percentages for each set, and last for "all"."""
    sets: dict[str, Marks] = defaultdict(lambda: defaultdict(list))
    for set_name, marks in marked:
        for figure, values in marks.items():
            sets[set_name][figure] += values
    overall: Marks = defaultdict(list)
    for marks in sets.values():
        for figure, values in marks.items():
            overall[figure] += [fmean(values)] if figure in BY_SET and values else values
    return {
        name: {figure: 100 * fmean(marks[figure]) for figure in FIGURES if marks.get(figure)}
        for name, marks in [*sets.items(), ("all", overall)]
    }


def _found(added: Mask, outlined: Mask, least_cover: float) -> list[float]:
    # Outlining the whole cabin covers every item, and finds none.
    focused = 5 * (outlined & added).sum() >= outlined.sum()
    items = (item for item in components(added, MOST_ITEMS) if item.sum() >= LEAST_ITEM_PIXELS)
    return [float(focused and outlined[item].mean() >= least_cover) for item in items]
