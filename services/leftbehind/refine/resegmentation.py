"""Turns the first look's candidates into things, by YOLO-guided re-segmentation.

A close-up dismisses most candidates. For the rest, the detector's boxes say where whole objects
are. That window is cropped and segmented again, a vote settles whether each region is a person or
an item, and the outline goes back into the photo's coordinates. The detector joins and splits, but
has no say in whether something is there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leftbehind.models.calibration import Calibration, chance_of, log_odds
from leftbehind.models.detector import Detection, Detector
from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.naming import join_fragments, name_of, split_among, votes_for
from leftbehind.refine.recognition import Appearance
from leftbehind.refine.second_look import CORE_PIXELS, CloseUp
from leftbehind.refine.thing import Thing
from leftbehind.results import box_of, item_of, outline_of
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, CHANGE_REMOVED, Candidate
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import core_of, regions_above
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import Outline, bounds, grown, trace
from leftbehind.vision.types import Homography, Mask, Picture, Size
from leftbehind.vision.windows import close_up_size, window_around

# Bounds a pair's cost. Candidates beyond this rest on the first look alone.
MOST_CLOSE_UPS = 8
# Past this, a network's certainty says nothing more.
MOST_CERTAINTY = 0.999
BEYOND_DOUBT = 0.99
LEAST_SECOND_LOOK = 0.3
NEARBY_PX = 4
LEAST_PERSON_VOTE = 0.5
# The same network will be asked again about a newcomer, so its first word counts for less.
LEAST_IN_PLACE, MOST_IN_PLACE = 0.6, 0.85
SAME_WINDOW_IOU = 0.7


@dataclass(frozen=True)
class Networks:
    second_look: OnnxNetwork
    detector: Detector
    recogniser: OnnxNetwork
    calibration: Calibration


class Resegmenter:
    """Works on one pair."""

    def __init__(
        self,
        networks: Networks,
        photos: PhotoPair,
        after_to_before: Homography,
        outlines_decide: bool,
    ) -> None:
        """`outlines_decide` if a thing could be set aside, as moved, known or in a zone."""
        self._networks = networks
        self._photos = photos
        self._alignment = after_to_before
        self._frame = photos.after.size
        self._outlines_decide = outlines_decide

    def appeared_and_removed(
        self, candidates: Sequence[Candidate]
    ) -> tuple[list[Thing], list[Thing]]:
        appeared = [c for c in candidates if c.change == CHANGE_APPEARED]
        gone, in_their_place = self._things([c for c in candidates if c.change == CHANGE_REMOVED])
        overlooked = [
            newcomer
            for newcomer in in_their_place
            if all(box_of(newcomer.region).iou(box_of(c.region)) <= 0.5 for c in appeared)
        ]
        return self._things([*appeared, *overlooked])[0], gone

    def _things(self, candidates: Sequence[Candidate]) -> tuple[list[Thing], list[Candidate]]:
        """The things behind candidates of one kind, each once, and the opposite kind seen there."""
        waiting = sorted(candidates, key=lambda candidate: -candidate.region.confidence)
        waiting, beyond = waiting[:MOST_CLOSE_UPS], waiting[MOST_CLOSE_UPS:]
        waiting.sort(key=lambda candidate: -box_of(candidate.region).area)
        found: list[Thing] = []
        newcomers: list[Candidate] = []
        for candidate in waiting:
            if not _is_explained(outline_of(candidate.region), found):
                close_up, detections = self._study(candidate)
                things = self._examine(candidate, close_up, detections)
                found += [thing for thing in things if not _is_explained(thing.outline, found)]
                newcomers += _newcomers(candidate, close_up)
        unexamined = [_as_first_seen(c, c.region.confidence) for c in beyond]
        return found + [t for t in unexamined if not _is_explained(t.outline, found)], newcomers

    def _study(self, candidate: Candidate) -> tuple[CloseUp, list[Detection]]:
        """Looks once and, unless that dismisses the candidate, again at the whole thing."""
        box = box_of(candidate.region)
        close_up = self._close_up(candidate, window_around(box, self._frame))
        regions = _regions_at(candidate, close_up)
        if not regions:
            return close_up, []
        detections = detect_in(self._networks.detector, close_up.showing, close_up.window)
        seen = bounds(np.any(regions, axis=0)).rescaled(close_up.size, close_up.window.size)
        whole = _whole_object(box.union(seen.shifted(*close_up.window[:2])), detections)
        window = window_around(whole, self._frame)
        if window.iou(close_up.window) < SAME_WINDOW_IOU:
            close_up = self._close_up(candidate, window)
            detections = detect_in(self._networks.detector, close_up.showing, window)
        if not self._is_beyond_doubt(candidate, close_up):
            close_up = close_up.confirmed(self._networks.second_look)
        return close_up, detections

    def _is_beyond_doubt(self, candidate: Candidate, close_up: CloseUp) -> bool:
        """Then a further look could change only the outline, and that little."""
        regions = _regions_at(candidate, close_up)
        if self._outlines_decide or not regions:
            return False
        cores = (core_of(close_up.maps.appeared, region, CORE_PIXELS) for region in regions)
        return min(candidate.region.confidence, *cores) > BEYOND_DOUBT

    def _close_up(self, candidate: Candidate, window: Box) -> CloseUp:
        before, after = self._photos.close_up(
            self._alignment, window, close_up_size(window, self._frame)
        )
        # The network outlines arrivals best, and a removal is an arrival with the photos swapped.
        pictures = (before, after) if candidate.change == CHANGE_APPEARED else (after, before)
        return CloseUp.take(self._networks.second_look, window, *pictures)

    def _examine(
        self, candidate: Candidate, close_up: CloseUp, detections: Sequence[Detection]
    ) -> Iterator[Thing]:
        window, chances = close_up.window, close_up.maps.appeared
        first_seen = _first_seen(candidate, close_up)
        regions = _regions_at(candidate, close_up)
        if not regions:
            second = core_of(chances, grown(first_seen, NEARBY_PX), CORE_PIXELS)
            yield _as_first_seen(candidate, second)
        for region in join_fragments(regions, detections, window):
            # A crumb at the edge of a sure candidate does not inherit that sureness.
            crumb = region.sum() < 0.1 * first_seen.sum()
            first = LEAST_SECOND_LOOK if crumb else candidate.region.confidence
            confidence = _agreed(first, core_of(chances, region, CORE_PIXELS))
            whole = self._thing(close_up, region, confidence, detections)
            by_looks = (candidate.person_share + float(close_up.maps.person[region].mean())) / 2
            vote = (by_looks + whole.person_vote) / 2
            if vote > LEAST_PERSON_VOTE:
                yield replace(whole, label=PERSON, person_vote=vote)
                continue
            masks = split_among(region, detections, window)
            parts = (self._thing(close_up, mask, confidence, detections) for mask in masks)
            yield replace(whole, parts=tuple(parts)) if len(masks) > 1 else whole

    def _thing(
        self, close_up: CloseUp, region: Mask, confidence: float, detections: Sequence[Detection]
    ) -> Thing:
        seen = Appearance(self._networks.recogniser, close_up.showing, region)
        votes = votes_for(region, detections, close_up.window)
        return Thing(
            trace(region, close_up.window),
            confidence,
            name_of(seen.names, votes),
            float(region.mean() * close_up.window.area),
            seen,
            close_up,
            person_vote=(seen.names[PERSON] + votes.get(PERSON, 0)) / 2,
        )


def detect_in(detector: Detector, picture: Picture, window: Box) -> list[Detection]:
    """The detector's finds in the picture of a window, with boxes in the photo's pixels."""
    size = Size.of(picture)
    return [
        replace(found, box=found.box.rescaled(size, window.size).shifted(*window[:2]))
        for found in detector.detect(picture)
    ]


def _agreed(first: float, second: float) -> float:
    chances = np.clip([first, second], 1 - MOST_CERTAINTY, MOST_CERTAINTY)
    return chance_of(sum(map(log_odds, chances)) / 2)


def _as_first_seen(candidate: Candidate, second: float) -> Thing:
    outline, vote = outline_of(candidate.region), candidate.person_share
    label = PERSON if vote > LEAST_PERSON_VOTE else UNKNOWN
    confidence = _agreed(candidate.region.confidence, second)
    return Thing(outline, confidence, label, outline.box.area, person_vote=vote)


def _first_seen(candidate: Candidate, close_up: CloseUp) -> Mask:
    return outline_of(candidate.region).within(close_up.window, close_up.size)


def _regions_at(candidate: Candidate, close_up: CloseUp) -> list[Mask]:
    nearby = grown(_first_seen(candidate, close_up), NEARBY_PX)
    regions = regions_above(close_up.maps.appeared, LEAST_SECOND_LOOK)
    return [region for region, _ in regions if (region & nearby).any()]


def _newcomers(candidate: Candidate, close_up: CloseUp) -> Iterator[Candidate]:
    """The first look can see only the removal where one thing took the place of another."""
    old_place = _first_seen(candidate, close_up)
    for region, confidence in regions_above(close_up.maps.removed, LEAST_IN_PLACE):
        if (region & old_place).sum() > 0.2 * old_place.sum():
            outline = trace(region, close_up.window)
            yield Candidate(
                change=CHANGE_APPEARED, region=item_of(outline, min(confidence, MOST_IN_PLACE))
            )


def _whole_object(box: Box, detections: Sequence[Detection]) -> Box:
    """Widens a candidate that is only part of an object, such as the light half of a dark bag."""
    holders = [d.box for d in detections if d.score > 0.5 and box.iou(d.box) > 0.3]
    return box.union(holders[0]) if holders else box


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
