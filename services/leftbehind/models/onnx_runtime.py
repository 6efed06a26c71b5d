"""Runs exported networks on the CPU."""

from pathlib import Path

import numpy as np
import onnxruntime

from leftbehind.models.catalogue import FORMAT_VERSION
from leftbehind.models.errors import ModelError
from leftbehind.vision.types import Array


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
    """One of this project's own networks, which take pictures as bytes."""

    def __init__(self, graph: Path, threads: int) -> None:
        self._session = open_session(graph, threads)
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        version = self.metadata.get("format_version")
        if version != FORMAT_VERSION:
            raise ModelError(f"{graph} has format {version}; this release reads {FORMAT_VERSION}")
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, *pictures: Array) -> list[Array]:
        """The outputs for one picture, or for one pair, as batches of one."""
        feed = {name: one[None] for name, one in zip(self._inputs, pictures, strict=True)}
        return list(self._session.run(None, feed))

    def __call__(self, befores: Array, afters: Array) -> Array:
        # One pair's features fit the CPU's cache and a batch's do not, so this is the faster way.
        return np.concatenate([self.run(*pair)[0] for pair in zip(befores, afters, strict=True)])
