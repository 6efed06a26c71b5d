"""Looks closely at each candidate, and gives the pair its result."""

from collections.abc import Sequence
from dataclasses import dataclass

from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import WATERSHED, Design, Network, detector_file, model_folder
from leftbehind.models.detector import Detector
from leftbehind.models.onnx_runtime import OnnxNetwork
from leftbehind.refine.decision import decide
from leftbehind.refine.moved import sort_out
from leftbehind.refine.resegmentation import Networks, Resegmenter
from leftbehind.results import DEFAULT_SENSITIVITY, alignment_of, settled
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, Analysis
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, VERDICT_OCCUPIED, PairResult
from leftbehind.vision.pair import PhotoPair


@dataclass(frozen=True)
class Refiner:
    # None for the baselines, whose regions stand as they are.
    networks: Networks | None
    sensitivity: float = DEFAULT_SENSITIVITY


def load_refiner(
    model: str = "default",
    detector: str = "yolo",
    threads: int = 1,
    sensitivity: float = DEFAULT_SENSITIVITY,
) -> Refiner:
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"the sensitivity must be from 0 to 1, not {sensitivity}")
    if model == WATERSHED or Design.of(folder := model_folder(model)) != Design.DEFAULT:
        return Refiner(None)
    networks = Networks(
        OnnxNetwork(Network.SECOND_LOOK.graph(folder), threads),
        Detector(detector_file(detector, folder), threads),
        OnnxNetwork(Network.RECOGNISER.graph(folder), threads),
        Calibration.load(folder),
    )
    return Refiner(networks, sensitivity)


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
    resegmenter = Resegmenter(networks, photos, alignment_of(analysis))
    findings = sort_out(
        *resegmenter.appeared_and_removed(analysis.candidates), networks.second_look
    )
    return [settled(analysis, decide(findings, networks.calibration, s)) for s in sensitivities]


def _unrefined(analysis: Analysis) -> PairResult:
    regions = [
        c for c in analysis.candidates if c.change == CHANGE_APPEARED and c.region.confidence >= 0.5
    ]
    if any(candidate.person_share > 0.5 for candidate in regions):
        return PairResult(verdict=VERDICT_OCCUPIED)
    verdict = VERDICT_ITEMS if regions else VERDICT_CLEAR
    return PairResult(verdict=verdict, items=[candidate.region for candidate in regions])
