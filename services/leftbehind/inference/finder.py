"""What a model server's worker does, on Ray Serve or TorchServe: requests in, responses out."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2

from leftbehind.allocator import reuse_freed_memory
from leftbehind.inference.stage import Runtime, check_first_look, find_changes, load_first_look
from leftbehind.runtime.errors import describe
from leftbehind.runtime.model_source import fetched_model
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse
from leftbehind.vision.pair import PhotoPair


class Finder:
    def __init__(self, model: str, runtime: Runtime, threads: int) -> None:
        cv2.setNumThreads(threads)
        with fetched_model(model, Path(tempfile.gettempdir())) as fetched:
            self._first_look = load_first_look(fetched, runtime, threads)
        self._first_look.prepare(2)
        # The baseline that benchmarks serve is untrained, and does better on glibc's defaults.
        if runtime != "eager":
            reuse_freed_memory()
            check_first_look(self._first_look)

    def answer_ping(self, request: FindChangesRequest) -> FindChangesResponse | None:
        """A request with no photos is a ping, and its answer names the model."""
        if not request.before and not request.after:
            return FindChangesResponse(analysis=Analysis(model=self._first_look.version))
        return None

    def answer(self, requests: Sequence[FindChangesRequest]) -> list[FindChangesResponse | str]:
        """For each pair of a batch, its response or why it failed."""
        jobs = [(each.analysis, PhotoPair(each.before, each.after)) for each in requests]
        return [
            describe(outcome)
            if isinstance(outcome, Exception)
            else FindChangesResponse(analysis=outcome, batch_size=len(jobs))
            for outcome in find_changes(jobs, self._first_look)
        ]
