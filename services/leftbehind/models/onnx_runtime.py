"""Runs exported networks on the CPU."""

import threading
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from leftbehind.models.catalogue import FORMAT_VERSION
from leftbehind.models.errors import ModelError, SlowPathWarning
from leftbehind.models.openvino_runtime import (
    CompiledGraph,
    MiscompiledError,
    has_bfloat16,
    read_graph,
)
from leftbehind.vision.types import Array, Size


def open_session(graph: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Spinning threads would burn a core between rides.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise ModelError(f"{graph} cannot be loaded: {error}") from error


class OnnxNetwork:
    """One of this project's own networks, which take pictures as bytes. Threads may share it.

    Pictures of the `usual` sizes go to OpenVINO if the CPU has bfloat16. The size alone decides,
    so a result never depends on what came before it.
    """

    def __init__(self, graph: Path, threads: int, usual: Sequence[Size] = ()) -> None:
        self._session = open_session(graph, threads)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        version = self.metadata.get("format_version")
        if version != FORMAT_VERSION:
            raise ModelError(f"{graph} has format {version}; this release reads {FORMAT_VERSION}")
        self._inputs = [each.name for each in self._session.get_inputs()]
        self._usual = usual if usual and has_bfloat16() else ()
        self._name, self._threads = graph.name, threads
        if self._usual:
            self._model = read_graph(graph)
        self._compiled: dict[Size, CompiledGraph | None] = {}
        self._compiling = threading.Lock()

    def prepare(self, sizes: int, callers: int = 1) -> None:
        """Compiles the first usual sizes now, so that no pair has to wait for that."""
        for size in self._usual[:sizes]:
            if compiled := self._compiled_for(size):
                compiled.prepare(callers)

    def run(self, *pictures: Array) -> list[Array]:
        """The outputs for one picture, or for one pair, as batches of one.

        One pair's features fit the CPU's cache and a batch's do not, so a batch would be slower.
        """
        batches, size = [picture[None] for picture in pictures], Size.of(pictures[0])
        if size in self._usual and (compiled := self._compiled_for(size)):
            return compiled.run(batches)
        return self._run_exactly(batches)

    def _run_exactly(self, batches: Sequence[Array]) -> list[Array]:
        return list(self._session.run(None, dict(zip(self._inputs, batches, strict=True))))

    def _compiled_for(self, size: Size) -> CompiledGraph | None:
        if size not in self._compiled:
            with self._compiling:
                if size not in self._compiled:
                    self._compiled[size] = self._compile(size)
        return self._compiled[size]

    def _compile(self, size: Size) -> CompiledGraph | None:
        before = cv2.resize(np.random.default_rng(0).integers(60, 200, (6, 8, 3), np.uint8), size)
        # A thing appears, so that the check covers both answers.
        after = cv2.circle(
            before.copy(), (size.width // 2, size.height // 2), 30, (220, 30, 30), -1
        )
        probe = [before[None], after[None]]
        try:
            return CompiledGraph(self._model, self._threads, probe, self._run_exactly(probe)[0])
        except (MiscompiledError, RuntimeError) as error:
            warnings.warn(f"OpenVINO cannot run {self._name}: {error}", SlowPathWarning, 1)
            return None
