"""The four analysis stages in one process, with no server."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from leftbehind.inference.stage import find_in, load_first_look
from leftbehind.preprocess.stage import preprocess
from leftbehind.refine.stage import load_refiner, refine_at, with_version
from leftbehind.results import DEFAULT_SENSITIVITY
from leftbehind.v1.analysis_pb2 import CameraSetup
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.vision.pair import PhotoPair
from leftbehind.watershed.stage import gate, propose


class Pipeline:
    """Loads a model once, and compares any number of pairs, from any number of threads."""

    def __init__(
        self,
        model: str = "default",
        detector: str = "yolo",
        threads: int = 1,
        sensitivity: float = DEFAULT_SENSITIVITY,
        compiled: bool = True,
    ) -> None:
        """Compiling for bfloat16 takes most of a second, which about fifty pairs earn back."""
        with ThreadPoolExecutor() as compiler:
            self._first_look = load_first_look(model, threads=threads, compiled=compiled)
            compiling = compiler.submit(self._first_look.prepare, 1)
            self._refiner = load_refiner(model, detector, threads, sensitivity, compiled)
            self._refiner.prepare()
            compiling.result()
        self.sensitivity = sensitivity

    def compare(self, before: bytes, after: bytes, setup: CameraSetup | None = None) -> PairResult:
        """A photo that cannot be read gives an inconclusive result, with `photo_damaged`."""
        return self.sweep(before, after, [self.sensitivity], setup)[0]

    def sweep(
        self,
        before: bytes,
        after: bytes,
        sensitivities: Sequence[float],
        setup: CameraSetup | None = None,
    ) -> list[PairResult]:
        """The result at each of several sensitivities."""
        photos = PhotoPair(before, after)
        analysis = preprocess(photos, setup)
        gated = None if self._first_look.look is None else gate(analysis)
        analysis = propose(analysis, photos) if gated is None else gated
        outcome = find_in(analysis, photos, self._first_look)
        refined = refine_at(sensitivities, outcome, photos, self._refiner.networks)
        return [with_version(analysis, self._refiner.version).result for analysis in refined]
