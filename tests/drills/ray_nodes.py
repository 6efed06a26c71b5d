"""A Ray cluster of several nodes on this machine's loopback."""

import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from leftbehind.bench.processes import free_ports, running, tree
from leftbehind.inference.cluster import LEAN_SERVE, sealed_off
from tests.support.waiting import until


@dataclass
class Nodes:
    address: str
    workers: list[psutil.Process]

    def replicas(self):
        """How many each worker node holds."""
        return [sum(map(_is_replica, _alive(worker))) for worker in self.workers]

    def kill_the_busiest(self):
        """With no warning to any of its processes. Gives how many replicas it held."""
        counts = self.replicas()
        for process in _alive(self.workers[counts.index(max(counts))]):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        return max(counts)


@contextmanager
def ray_nodes(count, cpus):
    """The head holds no replica. Processes that start inside this block can join the cluster."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp")))
        stack.enter_context(patch.dict(os.environ, LEAN_SERVE | sealed_off(home)))
        (port,) = free_ports(1)
        address = f"127.0.0.1:{port}"

        def start(name, *flags):
            command = [str(Path(sys.executable).with_name("ray")), "start", "--block", *flags]
            command += ["--node-ip-address=127.0.0.1", '--resources={"TPU": 0}']
            command += ["--object-store-memory=80000000", "--dashboard-agent-listen-port=0"]
            command += ["--min-worker-port=0", "--max-worker-port=0"]
            log = home / f"{name}.log"
            child = stack.enter_context(running(command, dict(os.environ), log))
            until(lambda: "runtime started" in log.read_text() or child.poll() is not None)
            assert child.poll() is None, log.read_text()
            return psutil.Process(child.pid)

        own = [f"--port={port}", f"--temp-dir={home}", "--include-dashboard=false"]
        start("head", "--head", "--num-cpus=0", "--ray-client-server-port=0", *own)
        flags = [f"--address={address}", f"--num-cpus={cpus}"]
        yield Nodes(address, [start(f"node-{number}", *flags) for number in range(count)])


def _alive(node):
    with suppress(psutil.NoSuchProcess):
        return tree(node)
    return []


def _is_replica(process):
    with suppress(psutil.Error):
        return "ray::ServeReplica" in " ".join(process.cmdline())
    return False
