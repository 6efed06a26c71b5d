"""Runs an exported network in bfloat16, on the CPUs that have it, at one input shape.

That takes little over half of ONNX Runtime's time. Compiling a shape takes a third of a second,
and a graph that takes any shape loses a third of the gain.
"""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import cv2
import numpy as np

from leftbehind.vision.types import Array

# OpenVINO imports its converter if it can, and the converter reports that to Google Analytics.
_CONVERTER = "openvino.tools.ovc"
# Two threads that are both the first to hand OpenVINO an array deadlock inside it.
_first_use = threading.RLock()
# The mean error that is allowed, as a share of the mean output. bfloat16 gives under 0.01.
_TOLERANCE = 0.05


class MiscompiledError(Exception):
    """OpenVINO has had faults that gave wrong numbers and no error."""


@cache
def _core() -> Any:
    is_hidden = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
    try:
        import openvino
    except ImportError:
        return None
    finally:
        if is_hidden:
            del sys.modules[_CONVERTER]
    return openvino.Core()


def has_bfloat16() -> bool:
    """OpenVINO is installed only on x86-64."""
    with _first_use:
        core = _core()
        return core is not None and "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def read_graph(graph: Path) -> Any:
    """Into memory, since its files may be gone by the time that a shape is compiled."""
    with _first_use:
        return _core().read_model(graph, config={"ENABLE_MMAP": False})


class CompiledGraph:
    """Threads that call it at once each get a copy, which must turn `probe` into `expected`.

    OpenVINO's own streams would share one copy. But they do not survive a fork, and have been
    seen to mix up the weights that they share.
    """

    def __init__(self, model: Any, threads: int, probe: Sequence[Array], expected: Array) -> None:
        self._probe, self._expected = list(probe), expected
        self._options: dict[str, object] = {
            "INFERENCE_PRECISION_HINT": "bf16",
            # With none, it runs in the caller's thread.
            "NUM_STREAMS": "0" if threads == 1 else "1",
            "INFERENCE_NUM_THREADS": threads,
            # Or every process would pin itself to the same first core.
            "ENABLE_CPU_PINNING": False,
        }
        with _first_use:
            model.reshape({index: list(each.shape) for index, each in enumerate(probe)})
        self._original = _core().compile_model(model, "CPU", self._options)
        self._idle: SimpleQueue[_Request] = SimpleQueue()
        self._idle.put(self._checked(self._original))
        # Each copy takes 50 MB, and more of them than cores would gain nothing.
        self._unmade = iter(range(cv2.getNumberOfCPUs() // threads - 1))

    def prepare(self, copies: int) -> None:
        for _ in range(copies - self._idle.qsize()):
            self._add_copy()

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        if self._idle.empty():
            self._add_copy()
        request = self._idle.get()
        try:
            return request(inputs)
        finally:
            self._idle.put(request)

    def _add_copy(self) -> None:
        """In a third of the time that compiling takes. If it fails, callers share the others."""
        if next(self._unmade, None) is not None:
            with suppress(MiscompiledError, RuntimeError):
                with _first_use:
                    exported = self._original.export_model()
                self._idle.put(self._checked(_core().import_model(exported, "CPU", self._options)))

    def _checked(self, compiled: Any) -> "_Request":
        with _first_use:
            request = _Request(compiled)
            found, expected = request(self._probe)[0], self._expected
        error = max(np.abs(found - expected).mean(), abs(found.max() - expected.max()) / 2)
        if not error <= _TOLERANCE * np.abs(expected).mean():
            raise MiscompiledError(f"its output is off by {error:.3g}")
        return request


class _Request:
    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self._inputs = [tensor.data for tensor in self._request.input_tensors]

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        for place, array in zip(self._inputs, inputs, strict=True):
            place[:] = array
        return list(self._request.infer().values())
