"""Turns the first look's candidates into things, by YOLO-guided re-segmentation.

For each candidate the detector's boxes say where whole objects are. That window is cropped and
segmented again, a vote settles whether each region is a person or an item, and the outline goes
back into the photo's coordinates. The detector names and splits, but has no say in whether
something is there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from leftbehind.models.detector import Detection, Detector
from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.models.onnx_runtime import OnnxChangeNetwork
from leftbehind.refine.naming import join_fragments, name_of, split_among, votes_for
from leftbehind.refine.second_look import CloseUp, look_closely, window_around
from leftbehind.refine.thing import Thing
from leftbehind.results import box_of, item_of, outline_of
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, Candidate
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import core_of, regions_above
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import Outline, grown, trace
from leftbehind.vision.types import Homography, Mask, Plane

# Bounds a pair's cost. Candidates beyond this keep the first look's outline and confidence.
MOST_CLOSE_UPS = 8
SECOND_LOOK_WEIGHT = 0.6
LEAST_SECOND_LOOK = 0.3
CORE_PIXELS = 24
NEARBY_PX = 4
LEAST_PERSON_VOTE = 0.5
LEAST_IN_PLACE = 0.8


class Resegmenter:
    """Works on one pair."""

    def __init__(
        self,
        network: OnnxChangeNetwork,
        detector: Detector,
        photos: PhotoPair,
        after_to_before: Homography,
    ) -> None:
        self._network = network
        self._detector = detector
        self._photos = photos
        self._alignment = after_to_before
        self._frame = photos.after.size
        self._in_place_of_removed: list[Candidate] = []

    def appeared_and_removed(
        self, appeared: Sequence[Candidate], removed: Sequence[Candidate]
    ) -> tuple[list[Thing], list[Thing]]:
        gone = self._things(removed)
        known = [box_of(candidate.region) for candidate in appeared]
        overlooked = [
            candidate
            for candidate in self._in_place_of_removed
            if not any(box_of(candidate.region).iou(box) > 0.5 for box in known)
        ]
        return self._things([*appeared, *overlooked]), gone

    def _things(self, candidates: Sequence[Candidate]) -> list[Thing]:
        """The things behind some candidates of one kind, each reported once."""
        waiting = sorted(candidates, key=lambda candidate: -candidate.region.confidence)
        waiting, beyond = waiting[:MOST_CLOSE_UPS], waiting[MOST_CLOSE_UPS:]
        waiting.sort(key=lambda candidate: -box_of(candidate.region).area)
        found: list[Thing] = []
        for candidate in waiting:
            if not _is_explained(outline_of(candidate.region), found):
                earlier = list(found)
                found += [
                    t for t in self._examine(candidate) if not _is_explained(t.outline, earlier)
                ]
        unexamined = [_as_first_seen(candidate) for candidate in beyond]
        return found + [thing for thing in unexamined if not _is_explained(thing.outline, found)]

    def _examine(self, candidate: Candidate) -> Iterator[Thing]:
        appeared = candidate.change == CHANGE_APPEARED
        box = box_of(candidate.region)
        detections = self._detect(window_around(box, self._frame)) if appeared else []
        window = window_around(_whole_object(box, detections), self._frame)
        close_up = look_closely(self._network, self._photos, self._alignment, window)
        chances = close_up.maps.appeared if appeared else close_up.maps.removed
        first_seen = outline_of(candidate.region).within(window, close_up.size)
        nearby = grown(first_seen, NEARBY_PX)
        if not appeared:
            self._in_place_of_removed += _newcomers(close_up, first_seen)

        regions = [r for r, _ in regions_above(chances, LEAST_SECOND_LOOK) if (r & nearby).any()]
        if not regions:
            second = core_of(chances, nearby, CORE_PIXELS)
            yield replace(
                _as_first_seen(candidate), confidence=_agreed(candidate.region.confidence, second)
            )
        for region in join_fragments(regions, detections, window):
            confidence = _confidence(candidate, first_seen, chances, region)
            vote = _person_vote(candidate, close_up, region, detections) if appeared else 0
            if vote > LEAST_PERSON_VOTE:
                area = float(region.mean() * window.area)
                yield Thing(trace(region, window), confidence, PERSON, area, person_vote=vote)
                continue
            side = close_up.after if appeared else close_up.before
            for part in split_among(region, detections, window):
                label = name_of(votes_for(part, detections, window))
                area = float(part.mean() * window.area)
                yield Thing(trace(part, window), confidence, label, area, side.appearance_of(part))

    def _detect(self, window: Box) -> list[Detection]:
        """The detector's finds in one window, with boxes in the photo's pixels."""
        size = window.size.with_area(self._detector.size.area, multiple=1)
        return [
            replace(found, box=found.box.rescaled(size, window.size).shifted(*window[:2]))
            for found in self._detector.detect(self._photos.after.crop(window, size))
        ]


def _newcomers(close_up: CloseUp, old_place: Mask) -> Iterator[Candidate]:
    """The first look can see only the removal where one thing took the place of another."""
    for region, _ in regions_above(close_up.maps.appeared, LEAST_IN_PLACE):
        if (region & old_place).sum() > 0.2 * old_place.sum():
            outline = trace(region, close_up.window)
            yield Candidate(change=CHANGE_APPEARED, region=item_of(outline, LEAST_SECOND_LOOK))


def _whole_object(box: Box, detections: Sequence[Detection]) -> Box:
    """Widens a candidate that is only part of an object, such as the light half of a dark bag."""
    holders = [d.box for d in detections if d.score > 0.5 and box.iou(d.box) > 0.3]
    return box.union(holders[0]) if holders else box


def _confidence(candidate: Candidate, first_seen: Mask, chances: Plane, region: Mask) -> float:
    # A crumb at the edge of a sure candidate does not inherit that sureness.
    crumb = region.sum() < 0.1 * first_seen.sum()
    first = LEAST_SECOND_LOOK if crumb else candidate.region.confidence
    return _agreed(first, core_of(chances, region, CORE_PIXELS))


def _agreed(first: float, second: float) -> float:
    """The two looks' mean in log odds, with each capped, since both are overconfident."""
    chances = np.clip([first, second], 0.005, 0.995)
    odds = np.log(chances / (1 - chances)) @ [1 - SECOND_LOOK_WEIGHT, SECOND_LOOK_WEIGHT]
    return float(1 / (1 + np.exp(-odds)))


def _person_vote(
    candidate: Candidate, close_up: CloseUp, region: Mask, detections: Sequence[Detection]
) -> float:
    shares = (
        candidate.person_share,
        float(close_up.maps.person[region].mean()),
        votes_for(region, detections, close_up.window).get(PERSON, 0),
    )
    return sum(shares) / len(shares)


def _as_first_seen(candidate: Candidate) -> Thing:
    outline, vote = outline_of(candidate.region), candidate.person_share
    label = PERSON if vote > LEAST_PERSON_VOTE else UNKNOWN
    return Thing(outline, candidate.region.confidence, label, outline.box.area, person_vote=vote)


def _is_explained(outline: Outline, things: Sequence[Thing]) -> bool:
    """Whether things that are surely there already cover most of the outline."""
    box = outline.box
    grid = box.size.with_area(48 * 48, multiple=1)
    covered = np.zeros(grid[::-1], bool)
    for thing in things:
        if thing.confidence > 0.5 and thing.outline.box.intersection(box).area:
            covered |= thing.outline.within(box, grid)
    inside = outline.within(box, grid)
    return bool((covered & inside).sum() > 0.6 * inside.sum())
