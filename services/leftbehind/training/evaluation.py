"""Runs a model over labelled pairs, keeping its marks and pictures of its worst cases."""

import heapq
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from leftbehind.pair_folders import FolderError
from leftbehind.results import overlay
from leftbehind.training.labelled import Case, LabelledPair
from leftbehind.training.scoring import ADDED, badness, mark, summarise
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.vision.overlay import draw_overlay
from leftbehind.vision.photos import decode, resize
from leftbehind.vision.types import Picture, Size

GALLERY_CASES = 16
TILE = Size(320, 240)


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, dict[str, float]]
    # Before, after with the result, and the truth, for each of the worst cases.
    gallery: Picture


def evaluate(cases: Iterable[Case], compare: Callable[[bytes, bytes], PairResult]) -> Evaluation:
    marked = []
    worst: list[tuple[float, int, Case, LabelledPair, PairResult]] = []
    for number, case in enumerate(cases):
        pair = case.load()
        result = compare(pair.before, pair.after)
        if Size(result.width, result.height) != Size.of(pair.mask):
            cause = result.detail or "its mask is not the size of its after photo"
            raise FolderError(f"pair '{case.id}' of {case.set_name}: {cause}")
        marks = mark(pair, result)
        marked.append((case.set_name, marks))
        worst = heapq.nlargest(
            GALLERY_CASES, [*worst, (badness(marks), number, case, pair, result)]
        )
    if not marked:
        raise FolderError("there are no pairs to score")
    strips = [_strip(*entry[2:]) for entry in worst]
    strips += [np.zeros_like(strips[0])] * (len(strips) % 2)
    rows = [np.hstack(strips[index : index + 2]) for index in range(0, len(strips), 2)]
    return Evaluation(summarise(marked), np.vstack(rows))


def _strip(case: Case, pair: LabelledPair, result: PairResult) -> Picture:
    before = draw_overlay(resize(decode(pair.before), TILE), [], f"{case.set_name}/{case.id}")
    truth = decode(pair.after) // np.where(pair.mask == ADDED, 1, 4).astype(np.uint8)[..., None]
    truth = draw_overlay(resize(truth, TILE), [], f"truth: {pair.kind}")
    return np.hstack([before, resize(overlay(pair.after, result), TILE), truth])
