"""`compare` on this machine, and the thesis's network through the same reading and writing."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2

from leftbehind.bench.figures import BenchError, Figure
from leftbehind.bench.workload import Workload
from leftbehind.folder_runs import LOCAL_WORKERS, Comparer, compare_pairs
from leftbehind.inference.stage import Runtime, find_in, load_first_look
from leftbehind.models.catalogue import Network
from leftbehind.models.errors import SlowPathWarning
from leftbehind.refine.stage import refine_at
from leftbehind.samples import unaligned
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.vision.pair import PhotoPair

_COLD_STARTS = 5


def cpu_ms_a_pair(comparer: Comparer, workload: Workload, count: int) -> tuple[float, list[str]]:
    """From the files to their written results, on every core, once warm. Also the verdicts."""
    for pairs in (min(count, 8 * LOCAL_WORKERS), count):
        out = Path(tempfile.mkdtemp(dir=workload.scratch))
        start = time.process_time()
        outcomes = list(compare_pairs(comparer, workload.pair_files(pairs), out, LOCAL_WORKERS))
    if failures := [failure for _, failure in outcomes if failure]:
        raise BenchError(failures[0])
    return 1000 * (time.process_time() - start) / count, [verdict for verdict, _ in outcomes]


def cold_start(workload: Workload, model: str) -> Iterator[Figure]:
    pair, seconds = workload.files[0], []
    command = [sys.executable, "-Pm", "leftbehind", "compare", "--model", model, "--"]
    for _ in range(_COLD_STARTS):
        start = time.monotonic()
        done = subprocess.run([*command, *pair.before, *pair.after], capture_output=True)
        seconds.append(time.monotonic() - start)
        if done.returncode:
            raise BenchError(os.fsdecode(done.stderr))
    yield Figure("compare: one pair, start included", statistics.median(seconds), "s", at_most=1.5)


def untrained_thesis_network(folder: Path, with_graph: bool = True) -> Path:
    """Its weights make no difference to its speed. Tracing its graph needs the 'train' extra."""
    import torch

    from leftbehind.models import registry

    network = Network.SIAMESE_DIFF
    if not network.weights(folder).exists():
        torch.manual_seed(0)
        registry.save_weights(registry.build(network), network, folder)
    if with_graph and not network.graph(folder).exists():
        from leftbehind.models.export import export

        export(network, folder)
    return folder


def baseline_cpu_ms(model: Path, runtime: Runtime, workload: Workload, count: int) -> float:
    """In a fresh process, since the allocator's settings that suit us would slow it by 7%."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_baseline_cpu_ms, model, runtime, workload, count).result()


def _baseline_cpu_ms(model: Path, runtime: Runtime, workload: Workload, count: int) -> float:
    cv2.setNumThreads(1)
    warnings.simplefilter("error", SlowPathWarning)
    return cpu_ms_a_pair(_network_alone(model, runtime), workload, count)[0]


def _network_alone(model: Path, runtime: Runtime) -> Comparer:
    """With no alignment, no check of the photos and no close-ups, which all cost `compare` time."""
    first_look = load_first_look(str(model), runtime)

    def compare(before: bytes, after: bytes) -> PairResult:
        photos = PhotoPair(before, after)
        outcome = find_in(unaligned(after), photos, first_look)
        return refine_at([0], outcome, photos, None)[0].result

    return compare
