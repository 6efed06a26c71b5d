"""Runs a change network in PyTorch, on a GPU where there is one."""

from collections import OrderedDict
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from leftbehind.models import registry
from leftbehind.models.catalogue import Network
from leftbehind.vision.types import Array

# Each recording keeps its inputs and outputs on the card.
_MOST_RECORDINGS = 24


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class TorchChangeNetwork:
    """`tuned` is channels last and, on a GPU, half precision in CUDA graphs.

    On a GPU, one thread at a time may call it.
    """

    def __init__(self, network: Network, folder: Path, threads: int, tuned: bool = True) -> None:
        torch.set_num_threads(threads)
        self.device = best_device()
        layout = torch.channels_last if tuned else torch.contiguous_format
        self._module = registry.load(network, folder).to(self.device, memory_format=layout)  # type: ignore[call-overload]
        self._is_recorded = self._is_half = tuned and self.device.type == "cuda"
        self._recordings: OrderedDict[tuple[int, ...], _Recording] = OrderedDict()
        # They never run at once, so they can share their working memory.
        self._pool = torch.cuda.graph_pool_handle() if self._is_recorded else None

    @torch.no_grad()
    def __call__(self, befores: Tensor, afters: Tensor) -> Tensor:
        """Bytes in and logits out, all on the device. On a GPU it returns before they are ready."""
        if not self._is_recorded:
            return self._logits(befores, afters)
        count = len(befores)
        # Padding to a power of two keeps the recordings few.
        shape = (1 << (count - 1).bit_length(), *befores.shape[1:])
        recording = self._recordings.pop(shape, None) or self._record(shape)
        self._recordings[shape] = recording
        if len(self._recordings) > _MOST_RECORDINGS:
            torch.cuda.synchronize()
            self._recordings.popitem(last=False)
        recording.befores[:count], recording.afters[:count] = befores, afters
        recording.graph.replay()
        return recording.logits[:count].clone()

    def run(self, before: Array, after: Array) -> list[Array]:
        """As `OnnxNetwork.run`."""
        pair = (torch.tensor(picture[None], device=self.device) for picture in (before, after))
        return [self(*pair).float().cpu().numpy()]

    def _logits(self, befores: Tensor, afters: Tensor) -> Tensor:
        # A recording must not hold on to casts that autocast would later free.
        with torch.autocast(self.device.type, enabled=self._is_half, cache_enabled=False):
            logits: Tensor = self._module(befores, afters)[0]
        return logits

    def _record(self, shape: tuple[int, ...]) -> "_Recording":
        """The network is hundreds of small kernels, which take longer to launch than to run."""
        befores, afters = torch.zeros((2, *shape), dtype=torch.uint8, device=self.device)
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream())
        # cuDNN tries its kernels on the first run, which cannot be recorded.
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            with torch.cuda.stream(stream):
                self._logits(befores, afters)
            torch.cuda.current_stream().wait_stream(stream)
            with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
                logits = self._logits(befores, afters)
        return _Recording(graph, befores, afters, logits)


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    befores: Tensor
    afters: Tensor
    logits: Tensor
