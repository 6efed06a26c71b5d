"""Turns the first look's candidates into things, by YOLO-guided re-segmentation.

The second look does the segmenting, and dismisses most candidates. The classes in conflict are
item and person. The detector joins and splits, but has no say in whether something is there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leftbehind.models.calibration import Calibration, chance_of, log_odds
from leftbehind.models.detector import Detector
from leftbehind.models.labels import PERSON, UNKNOWN
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.naming import name_of, votes_for
from leftbehind.refine.recognition import Appearance
from leftbehind.refine.second_look import CORE_PIXELS, CloseUp
from leftbehind.refine.thing import Thing
from leftbehind.results import box_of, item_of, outline_of
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, CHANGE_REMOVED, Candidate
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import core_of, regions_above
from leftbehind.vision.detections import Detection
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import Outline, grown, trace
from leftbehind.vision.resegmentation import Lens, Piece, resegment
from leftbehind.vision.types import Array, Homography, Mask, Picture, Size
from leftbehind.vision.windows import close_up_size, window_around

# Bounds a pair's cost. Candidates beyond this rest on the first look alone.
MOST_CLOSE_UPS = 8
# Past this, a network's certainty says nothing more.
MOST_CERTAINTY = 0.999
BEYOND_DOUBT = 0.99
# If a close-up shows only crumbs of a candidate as sure as this, it is still judged as a whole.
SURE_DESPITE_CRUMBS = 0.975
LEAST_SECOND_LOOK = 0.3
NEARBY_PX = 4
LEAST_PERSON_VOTE = 0.5
# The same network will be asked again about a newcomer, so its first word counts for less.
LEAST_IN_PLACE, MOST_IN_PLACE = 0.6, 0.85
RIVALS = UNKNOWN, PERSON


@dataclass(frozen=True)
class Networks:
    second_look: OnnxNetwork
    detector: Detector
    recogniser: OnnxNetwork
    calibration: Calibration


@dataclass(frozen=True)
class Resegmenter:
    """Works on one pair."""

    networks: Networks
    photos: PhotoPair
    after_to_before: Homography
    # Whether a thing could be set aside, as moved, known or in a zone.
    outlines_decide: bool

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
                lens = _SecondLook(self, candidate)
                close_up, pieces = resegment(box_of(candidate.region), lens)
                things = _things_in(pieces, candidate, close_up)
                found += [thing for thing in things if not _is_explained(thing.outline, found)]
                newcomers += _newcomers(candidate, close_up)
        unexamined = [_as_first_seen(c, c.region.confidence) for c in beyond]
        return found + [t for t in unexamined if not _is_explained(t.outline, found)], newcomers


@dataclass(frozen=True)
class _SecondLook(Lens[CloseUp, Thing]):
    """For one candidate."""

    pair: Resegmenter
    candidate: Candidate

    def window_around(self, box: Box) -> Box:
        return window_around(box, self.pair.photos.after.size)

    def segment(self, window: Box) -> CloseUp:
        photos = self.pair.photos
        size = close_up_size(window, photos.after.size)
        before, after = photos.close_up(self.pair.after_to_before, window, size)
        # The network outlines arrivals best, and a removal is an arrival with the photos swapped.
        pictures = (before, after) if self.candidate.change == CHANGE_APPEARED else (after, before)
        return CloseUp.take(self.pair.networks.second_look, window, *pictures)

    def regions(self, crop: CloseUp) -> list[Mask]:
        nearby = grown(_first_seen(self.candidate, crop), NEARBY_PX)
        regions = regions_above(crop.maps.appeared, LEAST_SECOND_LOOK)
        return [region for region, _ in regions if (region & nearby).any()]

    def detect(self, crop: CloseUp) -> list[Detection]:
        return detect_in(self.pair.networks.detector, crop.showing, crop.window)

    def confirmed(self, crop: CloseUp) -> CloseUp:
        """Beyond doubt, a further look could change only the outline, and that little."""
        regions = [] if self.pair.outlines_decide else self.regions(crop)
        cores = [core_of(crop.maps.appeared, region, CORE_PIXELS) for region in regions]
        if cores and min(self.candidate.region.confidence, *cores) > BEYOND_DOUBT:
            return crop
        return crop.confirmed(self.pair.networks.second_look)

    def appraise(
        self, crop: CloseUp, region: Mask, detections: Sequence[Detection]
    ) -> tuple[Thing, list[Array]]:
        """All four networks have a say."""
        # A crumb at the edge of a sure candidate does not inherit that sureness.
        is_crumb = _is_crumb(region, _first_seen(self.candidate, crop))
        first = LEAST_SECOND_LOOK if is_crumb else self.candidate.region.confidence
        seen = Appearance(self.pair.networks.recogniser, crop.showing, region)
        votes = votes_for(region, detections, crop.window)
        named_person = seen.names[PERSON], votes.get(PERSON, 0)
        thing = Thing(
            trace(region, crop.window),
            _agreed(first, core_of(crop.maps.appeared, region, CORE_PIXELS)),
            name_of(seen.names, votes),
            float(region.mean() * crop.window.area),
            seen,
            crop,
            person_vote=sum(named_person) / 2,
        )
        looks = self.candidate.person_share, float(crop.maps.person[region].mean())
        return thing, [np.array([1 - person, person]) for person in (*looks, *named_person)]


def _things_in(
    pieces: Sequence[Piece[CloseUp, Thing]], candidate: Candidate, close_up: CloseUp
) -> Iterator[Thing]:
    first_seen = _first_seen(candidate, close_up)
    chances = close_up.maps.appeared
    if not pieces:
        yield _as_first_seen(candidate, core_of(chances, grown(first_seen, NEARBY_PX), CORE_PIXELS))
    elif candidate.region.confidence > SURE_DESPITE_CRUMBS and all(
        _is_crumb(piece.region, first_seen) for piece in pieces
    ):
        yield _as_first_seen(candidate, float(chances[first_seen].mean()))
    for piece in pieces:
        whole = piece.finding
        if RIVALS[piece.winner] == PERSON:
            yield replace(whole, label=PERSON, person_vote=float(piece.votes[piece.winner]))
        else:
            parts = (replace(p.finding, confidence=whole.confidence) for p in piece.parts())
            yield replace(whole, parts=tuple(parts))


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


def _is_crumb(region: Mask, first_seen: Mask) -> bool:
    return bool(region.sum() < 0.1 * first_seen.sum())


def _newcomers(candidate: Candidate, close_up: CloseUp) -> Iterator[Candidate]:
    """The first look can see only the removal where one thing took the place of another."""
    old_place = _first_seen(candidate, close_up)
    for region, confidence in regions_above(close_up.maps.removed, LEAST_IN_PLACE):
        if (region & old_place).sum() > 0.2 * old_place.sum():
            outline = trace(region, close_up.window)
            yield Candidate(
                change=CHANGE_APPEARED, region=item_of(outline, min(confidence, MOST_IN_PLACE))
            )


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
