"""Looks closely at each candidate, and gives the pair its result."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import (
    DEFAULT,
    WATERSHED,
    Design,
    Network,
    detector_file,
    model_folder,
    model_version,
)
from leftbehind.models.detector import Detector
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.decision import decide
from leftbehind.refine.dismissed import set_dismissed_aside
from leftbehind.refine.known import set_known_aside
from leftbehind.refine.moved import sort_out
from leftbehind.refine.resegmentation import Networks, Resegmenter
from leftbehind.refine.zones import is_ignored
from leftbehind.results import (
    DEFAULT_SENSITIVITY,
    alignment_of,
    box_of,
    item_of,
    polygons_of,
    settled,
)
from leftbehind.samples import BAG, self_test
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, Analysis, Candidate
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, VERDICT_OCCUPIED, PairResult
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.regions import trace
from leftbehind.vision.types import Size
from leftbehind.vision.windows import CLOSE_UP_SIDE

# Wider ones are too rare to earn the 60 MB that each compiled copy takes.
_CLOSE_UPS = [Size(CLOSE_UP_SIDE, CLOSE_UP_SIDE)]


@dataclass(frozen=True)
class Refiner:
    version: str
    # None for the baselines, whose regions stand as they are.
    networks: Networks | None
    sensitivity: float = DEFAULT_SENSITIVITY

    def prepare(self, callers: int = 1) -> None:
        """Compiles now what the first pairs would otherwise wait for."""
        if self.networks is not None:
            self.networks.second_look.prepare(1, callers)


def load_refiner(
    model: str = "default",
    detector: str = "yolo",
    threads: int = 1,
    sensitivity: float = DEFAULT_SENSITIVITY,
    compiled: bool = True,
) -> Refiner:
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"the sensitivity must be from 0 to 1, not {sensitivity}")
    if model == WATERSHED:
        return Refiner(WATERSHED, None)
    folder, version = model_folder(model), model_version(model)
    if Design.of(folder).name != DEFAULT:
        return Refiner(version, None)
    networks = Networks(
        OnnxNetwork(Network.SECOND_LOOK.graph(folder), threads, _CLOSE_UPS if compiled else ()),
        Detector(detector_file(detector, folder), threads),
        # In full precision: bfloat16 moves its outputs by 6%, and they can call a cabin clear.
        OnnxNetwork(Network.RECOGNISER.graph(folder), threads),
        Calibration.load(folder),
    )
    return Refiner(version, networks, sensitivity)


def check_refiner(refiner: Refiner) -> None:
    def items(analysis: Analysis, photos: PhotoPair) -> list[Box]:
        region = item_of(trace(np.ones((8, 8), bool), BAG), confidence=0.99)
        analysis.candidates.append(Candidate(change=CHANGE_APPEARED, region=region))
        # The model is on trial here, not the setting.
        (refined,) = refine_at([DEFAULT_SENSITIVITY], analysis, photos, refiner.networks)
        return [box_of(item) for item in refined.result.items if item.confidence > 0.5]

    if refiner.networks is not None:
        self_test(refiner.version, items)


def refine(analysis: Analysis, photos: PhotoPair, refiner: Refiner) -> Analysis:
    return refine_at([refiner.sensitivity], analysis, photos, refiner.networks)[0]


def refine_at(
    sensitivities: Sequence[float], analysis: Analysis, photos: PhotoPair, networks: Networks | None
) -> list[Analysis]:
    """The outcome at each sensitivity, for the price of one."""
    if analysis.HasField("result"):
        return [analysis] * len(sensitivities)
    if networks is None:
        return [settled(analysis, _unrefined(analysis))] * len(sensitivities)
    setup = analysis.setup
    has_removal = any(c.change != CHANGE_APPEARED for c in analysis.candidates)
    outlines_decide = bool(has_removal or setup.zones or setup.things or setup.dismissals)
    resegmenter = Resegmenter(networks, photos, alignment_of(analysis), outlines_decide)
    appeared, gone = resegmenter.appeared_and_removed(analysis.candidates)
    zones = polygons_of(analysis.setup.zones)
    appeared = [thing for thing in appeared if not is_ignored(thing, zones, photos.after.size)]
    findings = sort_out(appeared, gone, networks.second_look)
    findings = set_dismissed_aside(findings, analysis.setup.dismissals, photos.after, networks)
    findings = set_known_aside(findings, analysis.setup.things, photos.after, networks)
    return [settled(analysis, decide(findings, networks.calibration, s)) for s in sensitivities]


def with_version(analysis: Analysis, version: str) -> Analysis:
    """Has every result name the model in service, and both where a rollout has mixed two."""
    first_look = analysis.result.model
    signed = deepcopy(analysis)
    is_mixed = first_look not in ("", version)
    signed.result.model = f"{first_look}+{version}" if is_mixed else version
    return signed


def _unrefined(analysis: Analysis) -> PairResult:
    regions = [
        c for c in analysis.candidates if c.change == CHANGE_APPEARED and c.region.confidence >= 0.5
    ]
    if any(candidate.person_share > 0.5 for candidate in regions):
        return PairResult(verdict=VERDICT_OCCUPIED)
    verdict = VERDICT_ITEMS if regions else VERDICT_CLEAR
    return PairResult(verdict=verdict, items=[candidate.region for candidate in regions])
