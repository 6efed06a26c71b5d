"""A TorchServe on this machine's loopback, and what a pair costs on it."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from leftbehind.bench.figures import BenchError
from leftbehind.bench.processes import free_ports, running, tree, usage_of
from leftbehind.bench.workload import Workload
from leftbehind.inference.replicas import PairFailedError
from leftbehind.inference.torchserve import PING, key_in, through_torchserve
from leftbehind.models.packaging import PROPERTIES
from leftbehind.samples import unaligned
from leftbehind.v1.inference_pb2 import FindChangesRequest

_START_SECONDS = 300


@dataclass(frozen=True)
class TorchServe:
    url: str
    key_file: Path
    process: psutil.Process


@contextmanager
def running_torchserve(folder: Path) -> Iterator[TorchServe]:
    """`folder` is what `leftbehind export` wrote. It takes TorchServe's own files too."""
    ports = free_ports(5)
    addresses = zip(("inference", "management", "metrics"), ports, strict=False)
    lines = [
        (folder / PROPERTIES).read_text(),
        *(f"{name}_address=http://127.0.0.1:{port}" for name, port in addresses),
        f"grpc_inference_port={ports[3]}",
        f"grpc_management_port={ports[4]}",
        "disable_system_metrics=true",
        "number_of_gpu=0",
    ]
    (folder / "local.properties").write_text("\n".join(lines))
    command = [sys.executable, "-Pm", "ts.model_server", "--start", "--foreground", "--ncs"]
    command += ["--model-store", ".", "--ts-config", "local.properties"]
    # It keeps its process id, its sockets and the unpacked archive there.
    environment = {**os.environ, "TMPDIR": str(folder), "TEMP": str(folder)}
    url, log = f"http://127.0.0.1:{ports[0]}/predictions/leftbehind", folder / "torchserve.log"
    with running(command, environment, log) as child:
        end_time = time.monotonic() + _START_SECONDS
        while not _answers(url, key_file := folder / "key_file.json"):
            # It would go on trying to load a model that cannot be loaded.
            said, has_failed, _ = log.read_text(errors="replace").partition("Load model failed")
            if has_failed or child.poll() is not None or time.monotonic() > end_time:
                raise BenchError(f"TorchServe did not start: {said[-3000:]}")
            time.sleep(0.2)
        yield TorchServe(url, key_file, psutil.Process(child.pid))


def _answers(url: str, key_file: Path) -> bool:
    with suppress(PairFailedError, httpx.HTTPError):
        key = key_in(key_file)
        headers = {"authorization": f"Bearer {key}", "content-type": "application/octet-stream"}
        return httpx.post(url, content=PING, headers=headers, trust_env=False).is_success
    return False


def served_cpu_ms(server: TorchServe, workload: Workload, count: int) -> float:
    """Of the front end and its worker, once warm. The caller's is left out."""

    async def send(pairs: int) -> float:
        async with through_torchserve(server.url, server.key_file) as call:
            for before, after in workload.pairs(pairs):
                await call(
                    FindChangesRequest(before=before, after=after, analysis=unaligned(after))
                )
        return usage_of(tree(server.process)).cpu_seconds

    start = asyncio.run(send(2))
    return 1000 * (asyncio.run(send(count)) - start) / count
