"""Runs the parts of the benchmark in one process, so that their ratios come from one run."""

import os
import platform
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import cv2

from leftbehind.bench import local
from leftbehind.bench.figures import Figure
from leftbehind.bench.workload import Workload
from leftbehind.folder_runs import LOCAL_WORKERS
from leftbehind.models.catalogue import WATERSHED, Network, model_version
from leftbehind.names import BenchPart

# How many of our pairs take about as long as one of a baseline's.
_EAGER_SHARE, _TUNED_SHARE = 30, 8


def machine() -> dict[str, object]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {"cpu": next(names, platform.machine()), "cores": len(os.sched_getaffinity(0))}


def figures(
    parts: Collection[BenchPart], workload: Workload, model: str, count: int
) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    if model != WATERSHED:
        model_version(model)
    # Child processes start in another folder.
    model = str(Path(model).resolve()) if Path(model).is_dir() and model != "default" else model
    thesis, ours = workload.scratch / "thesis", None
    if set(parts) - {BenchPart.START, BenchPart.GPU}:
        from leftbehind.pipeline import Pipeline

        ours, verdicts = local.cpu_ms_a_pair(Pipeline(model).compare, workload, count)
        yield Figure("compare: CPU a pair", ours, "ms")
        for verdict, times in Counter(verdicts).most_common():
            yield Figure(f"compare: called {verdict}", 100 * times / count, "%")
    if BenchPart.START in parts:
        yield from local.cold_start(workload, model)
    if BenchPart.BASELINES in parts and ours is not None:
        local.untrained_thesis_network(thesis)
        for name, runtime, share, target in (
            ("eager", "eager", _EAGER_SHARE, 40),
            ("tuned", "onnx", _TUNED_SHARE, 15),
        ):
            comparer = local.network_alone(thesis, runtime)  # type: ignore[arg-type]
            theirs, _ = local.cpu_ms_a_pair(comparer, workload, max(count // share, LOCAL_WORKERS))
            yield from _against(f"{name} baseline", theirs, ours, target)
    if BenchPart.TORCHSERVE in parts and ours is not None:
        from leftbehind.bench.torchserve import running_torchserve, served_cpu_ms
        from leftbehind.models.packaging import write_archive

        store = workload.scratch / "ts"
        write_archive(str(local.untrained_thesis_network(thesis)), store, 1, "eager")
        with running_torchserve(store) as server:
            theirs = served_cpu_ms(server, workload, max(count // _EAGER_SHARE, 1))
        yield from _against("baseline on TorchServe", theirs, ours)
    if BenchPart.SERVICES in parts:
        from leftbehind.bench.services import service_figures

        yield from service_figures(workload, model, count, ours)
    if BenchPart.GPU in parts:
        from leftbehind.bench.card import card_figures
        from leftbehind.models import registry

        # Weights alone, since tracing a graph would need more than PyTorch.
        weights = workload.scratch / "thesis-weights"
        registry.save_weights(registry.build(Network.SIAMESE_DIFF), Network.SIAMESE_DIFF, weights)
        yield from card_figures(workload, model, weights, count)


def _against(name: str, theirs: float, ours: float, target: float | None = None) -> list[Figure]:
    return [
        Figure(f"{name}: CPU a pair", theirs, "ms"),
        Figure(f"{name}: against compare", theirs / ours, "times", at_least=target),
    ]
