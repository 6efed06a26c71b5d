"""The first look: the change network sees each whole pair, and names places to look at closely."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import numpy as np

from leftbehind.models.catalogue import WATERSHED, Design, Network, model_folder, model_version
from leftbehind.results import alignment_of, box_of, item_of, outline_of, polygons_of, settled
from leftbehind.samples import self_test
from leftbehind.v1.analysis_pb2 import CHANGE_APPEARED, CHANGE_REMOVED, Analysis, Candidate
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult
from leftbehind.vision.boxes import Box
from leftbehind.vision.change_maps import ChangeMaps, regions_above
from leftbehind.vision.pair import WORKING_AREA, PhotoPair
from leftbehind.vision.regions import trace
from leftbehind.vision.types import Array, Picture, Size
from leftbehind.vision.zones import share_in_zones

# Low, because the second look can dismiss a candidate but nothing can recover a missed one.
LEAST_APPEARED = 0.25
LEAST_REMOVED = 0.5
# What crosses a zone's edge is left to refine, which has the sharper outline.
WHOLLY_IN_ZONE = 0.98
THESIS_AREA = 640 * 480

Runtime = Literal["onnx", "torch"]


@dataclass(frozen=True)
class FirstLook:
    version: str
    # Batches of before and after pictures in, logits out. Without one, proposals stand as they are.
    network: Callable[[Array, Array], Array] | None
    # How many pixels it takes.
    area: int = WORKING_AREA


def load_first_look(
    model: str = "default", runtime: Runtime = "onnx", threads: int = 1
) -> FirstLook:
    if model == WATERSHED:
        return FirstLook(WATERSHED, None)
    folder, version = model_folder(model), model_version(model)
    network = Design.of(folder).networks[0]
    area = THESIS_AREA if network == Network.SIAMESE_DIFF else WORKING_AREA
    if runtime == "torch":
        from leftbehind.models.torch_runtime import TorchChangeNetwork

        return FirstLook(version, TorchChangeNetwork(network, folder, threads), area)
    from leftbehind.models.onnx_runtime import OnnxNetwork

    return FirstLook(version, OnnxNetwork(network.graph(folder), threads), area)


def check_first_look(first_look: FirstLook) -> None:
    def appeared(analysis: Analysis, photos: PhotoPair) -> list[Box]:
        (outcome,) = find_changes([(analysis, photos)], first_look)
        if isinstance(outcome, Exception):
            raise outcome
        return [box_of(c.region) for c in outcome.candidates if c.change == CHANGE_APPEARED]

    if first_look.network is not None:
        self_test(first_look.version, appeared)


def find_changes(
    jobs: Sequence[tuple[Analysis, PhotoPair]], first_look: FirstLook
) -> list[Analysis | Exception]:
    """One outcome for each job, in order. A pair that cannot be analysed fails alone."""
    outcomes: list[Analysis | Exception] = [analysis for analysis, _ in jobs]
    batches: dict[Size, dict[int, tuple[Picture, Picture]]] = defaultdict(dict)
    for index, (analysis, photos) in enumerate(jobs):
        if analysis.HasField("result"):
            continue
        if first_look.network is None:
            proposed = [Candidate(change=CHANGE_APPEARED, region=p) for p in analysis.proposals]
            outcomes[index] = _with_candidates(analysis, proposed, first_look.version)
            continue
        try:
            pair = photos.aligned(alignment_of(analysis), first_look.area)
        except Exception as error:
            outcomes[index] = error
        else:
            batches[Size.of(pair[1])][index] = pair

    for batch in batches.values():
        assert first_look.network is not None
        befores, afters = (np.stack(side) for side in zip(*batch.values(), strict=True))
        for index, logits in zip(batch, first_look.network(befores, afters), strict=True):
            analysis = jobs[index][0]
            try:
                candidates = _candidates(logits, Box(0, 0, analysis.width, analysis.height))
            except FloatingPointError as error:
                outcomes[index] = error
            else:
                outcomes[index] = _with_candidates(analysis, candidates, first_look.version)
    return outcomes


def _candidates(logits: Array, frame: Box) -> list[Candidate]:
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
    analysis.candidates.extend(
        c for c in candidates if share_in_zones(outline_of(c.region), zones, frame) < WHOLLY_IN_ZONE
    )
    return analysis if analysis.candidates else settled(analysis, PairResult(verdict=VERDICT_CLEAR))
