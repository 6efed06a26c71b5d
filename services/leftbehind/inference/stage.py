"""The first look: the change network sees each whole pair, and names places to look at closely."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from leftbehind.inference.shots import Look, Seen, Shot
from leftbehind.models.catalogue import WATERSHED, Design, Network, model_folder, model_version
from leftbehind.proposals import proposals_for
from leftbehind.results import alignment_of, box_of, item_of, outline_of, polygons_of, settled
from leftbehind.samples import self_test
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, CHANGE_REMOVED, Analysis, Candidate
from leftbehind.v1.result_pb2 import REASON_CAMERA_MOVED, VERDICT_CLEAR, PairResult
from leftbehind.vision.alignment import before_in_after
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import ChangeMaps, regions_above
from leftbehind.vision.pair import WORKING_AREA, PhotoPair
from leftbehind.vision.regions import trace
from leftbehind.vision.types import Array, Size
from leftbehind.vision.zones import share_in_zones

# Low, because the second look can dismiss a candidate but nothing can recover a missed one.
LEAST_APPEARED = 0.25
LEAST_REMOVED = 0.5
# What crosses a zone's edge is left to refine, which has the sharper outline.
WHOLLY_IN_ZONE = 0.98
THESIS_AREA = 640 * 480

# Width to height, the commonest first.
CAMERA_SHAPES = ((4, 3), (16, 9), (3, 2), (1, 1), (3, 4), (9, 16))

# `eager` is PyTorch with nothing done for speed, which only benchmarks want.
Runtime = Literal["onnx", "torch", "eager"]


@dataclass(frozen=True)
class FirstLook:
    version: str
    # Without one, the watershed's proposals stand as they are.
    look: Look | None
    # Gets ready for that many of the cameras' shapes.
    prepare: Callable[[int], None] = lambda _: None


def load_first_look(
    model: str = "default", runtime: Runtime = "onnx", threads: int = 1, compiled: bool = True
) -> FirstLook:
    if model == WATERSHED:
        return FirstLook(WATERSHED, None)
    folder, version = model_folder(model), model_version(model)
    network = Design.of(folder).networks[0]
    if runtime != "onnx":
        return in_pytorch(version, network, folder, threads, tuned=runtime == "torch")
    from leftbehind.models.onnx_runtime import OnnxNetwork

    graph = OnnxNetwork(network.graph(folder), threads, _usual_sizes(network) if compiled else ())
    return FirstLook(version, partial(_one_by_one, graph.run, _area_for(network)), graph.prepare)


def in_pytorch(
    version: str, network: Network, folder: Path, threads: int, tuned: bool
) -> FirstLook:
    from leftbehind.inference.torch_look import TorchLook
    from leftbehind.models.torch_runtime import TorchChangeNetwork

    module, area = TorchChangeNetwork(network, folder, threads, tuned), _area_for(network)
    if not tuned and module.device.type == "cpu":
        # A baseline must not be slowed by decoding at full size, which only pays on a GPU.
        return FirstLook(version, partial(_one_by_one, module.run, area))
    look = TorchLook(module, area, (LEAST_APPEARED, LEAST_REMOVED))
    return FirstLook(version, look, lambda count: look.prepare(_usual_sizes(network)[:count]))


def _usual_sizes(network: Network) -> list[Size]:
    return [Size(*shape).with_area(_area_for(network)) for shape in CAMERA_SHAPES]


def _area_for(network: Network) -> int:
    return WORKING_AREA if network == Network.FIRST_LOOK else THESIS_AREA


def _one_by_one(run: Callable[..., list[Array]], area: int, shots: Sequence[Shot]) -> list[Seen]:
    seen: list[Seen] = []
    for photos, alignment in shots:
        try:
            seen.append(run(*photos.aligned(alignment, area))[0][0])
        except Exception as error:
            seen.append(error)
    return seen


def check_first_look(first_look: FirstLook) -> None:
    def appeared(analysis: Analysis, photos: PhotoPair) -> list[Box]:
        outcome = find_in(analysis, photos, first_look)
        return [box_of(c.region) for c in outcome.candidates if c.change == CHANGE_APPEARED]

    if first_look.look is not None:
        self_test(first_look.version, appeared)


def find_in(analysis: Analysis, photos: PhotoPair, first_look: FirstLook) -> Analysis:
    """For one pair, whose failure is raised."""
    (outcome,) = find_changes([(analysis, photos)], first_look)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def find_changes(
    jobs: Sequence[tuple[Analysis, PhotoPair]], first_look: FirstLook
) -> list[Analysis | Exception]:
    """One outcome for each job, in order. A pair that cannot be analysed fails alone."""
    outcomes: list[Analysis | Exception] = [analysis for analysis, _ in jobs]
    waiting = {index: job for index, job in enumerate(jobs) if not job[0].HasField("result")}
    if first_look.look is None:
        seen: list[Seen] = [None] * len(waiting)
    else:
        seen = first_look.look([(photos, alignment_of(each)) for each, photos in waiting.values()])
    for (index, (analysis, photos)), logits in zip(waiting.items(), seen, strict=True):
        try:
            if isinstance(logits, Exception):
                raise logits
            if first_look.look is None:
                candidates = _proposed(analysis, photos)
            else:
                candidates = _candidates(logits, Box(0, 0, analysis.width, analysis.height))
            outcomes[index] = _with_candidates(analysis, candidates, first_look.version)
        except Exception as error:
            outcomes[index] = error
    return outcomes


def _proposed(analysis: Analysis, photos: PhotoPair) -> list[Candidate]:
    # While a rollout changes the model, the stage before may not know that they are needed.
    proposals = proposals_for(analysis, photos) if analysis.lacks_proposals else analysis.proposals
    return [Candidate(change=CHANGE_APPEARED, region=region) for region in proposals]


def _candidates(logits: Array | None, frame: Box) -> list[Candidate]:
    if logits is None:
        return []
    maps = ChangeMaps.from_logits(logits)
    return [
        Candidate(
            change=change,
            region=item_of(trace(region, frame), peak),
            person_share=float(maps.person[region].mean()) if change == CHANGE_APPEARED else 0,
        )
        for change, chances, least in (
            (CHANGE_APPEARED, maps.appeared, LEAST_APPEARED),
            (CHANGE_REMOVED, maps.removed, LEAST_REMOVED),
        )
        for region, peak in regions_above(chances, least)
    ]


def _with_candidates(analysis: Analysis, candidates: list[Candidate], version: str) -> Analysis:
    analysis = deepcopy(analysis)
    analysis.model = version
    analysis.ClearField("proposals")
    zones, frame = polygons_of(analysis.setup.zones), Size(analysis.width, analysis.height)
    if analysis.doubt.reason == REASON_CAMERA_MOVED:
        # What the before photo does not show may always have been there. Nothing is called clear.
        shown = [before_in_after(alignment_of(analysis))]
        candidates = [
            c for c in candidates if share_in_zones(outline_of(c.region), shown, frame) > 0.5
        ]
    analysis.candidates.extend(
        c for c in candidates if share_in_zones(outline_of(c.region), zones, frame) < WHOLLY_IN_ZONE
    )
    return analysis if analysis.candidates else settled(analysis, PairResult(verdict=VERDICT_CLEAR))
