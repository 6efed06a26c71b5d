"""The accuracy figures of docs/model.md."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from leftbehind.models.labels import UNKNOWN
from leftbehind.results import items_mask
from leftbehind.training.labelled import LabelledPair
from leftbehind.v1.result_pb2 import (
    VERDICT_CLEAR,
    VERDICT_INCONCLUSIVE,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    PairResult,
)
from leftbehind.vision.regions import components
from leftbehind.vision.types import Mask

FIGURES = (
    *("iou", "found", "alerted", "missed", "false_alarm", "cleared", "unsure", "occupied"),
    *("named", "misnamed"),
)
# An average over sets weighs these by set, so that one large set cannot hide a poor small one.
BY_SET = ("iou", "found")
ADDED, EITHER = 255, 128
LEAST_ITEM_PIXELS = 40
MOST_ITEMS = 64

Marks = dict[str, list[float]]


def mark(pair: LabelledPair, result: PairResult) -> Marks:
    """One pair's contribution to each figure that applies to it."""
    if pair.kind == "occupied":
        return {"occupied": [result.verdict == VERDICT_OCCUPIED]}
    marks: Marks = {"unsure": [result.verdict == VERDICT_INCONCLUSIVE]}
    alerted, cleared = result.verdict == VERDICT_ITEMS, result.verdict == VERDICT_CLEAR
    outlined, either = items_mask(result) > 0, pair.mask == EITHER
    if pair.kind in ("unchanged", "removed"):
        excused = outlined.any() and 2 * (outlined & either).sum() >= outlined.sum()
        return marks if excused else marks | {"false_alarm": [alerted], "cleared": [cleared]}

    # An outline that raised no alert helps nobody.
    outlined, added = outlined & ~either & alerted, pair.mask == ADDED
    least_cover = 0.25 if pair.kind == "added-boxes" else 0.5
    marks |= {"alerted": [alerted], "missed": [cleared]}
    marks["found"] = _found(added, outlined, least_cover)
    if pair.kind == "added":
        marks["iou"] = [float((outlined & added).sum() / max((outlined | added).sum(), 1))]
    if pair.label not in (None, UNKNOWN) and alerted and len(result.items) == 1:
        name = result.items[0].label
        marks |= {"named": [name == pair.label], "misnamed": [name not in (pair.label, UNKNOWN)]}
    return marks


def badness(marks: Marks) -> float:
    """Ranks pairs for a gallery: wrong verdicts first, then poor outlines."""
    bad = {"missed": 4, "false_alarm": 3, "unsure": 1}
    good = {"occupied": 2, "alerted": 1, "cleared": 1, "found": 1, "iou": 1}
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
