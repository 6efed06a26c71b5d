"""A Ray cluster of several nodes on this machine's loopback."""

import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import psutil

from leftbehind.bench.processes import is_replica, running, tree
from leftbehind.inference.cluster import LEAN_SERVE, sealed_off
from tests.support.waiting import until

_CLUSTER = """
import signal, sys
from pathlib import Path
from ray.cluster_utils import Cluster

home, count, cpus = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
each = {"resources": {"TPU": 0}, "object_store_memory": 80_000_000}
head = {"num_cpus": 0, "temp_dir": str(home), "include_dashboard": False}
cluster = Cluster(initialize_head=True, head_node_args=each | head)
nodes = [cluster.add_node(num_cpus=cpus, **each) for _ in range(count)]
raylets = [str(node.all_processes["raylet"][0].process.pid) for node in nodes]
(home / "draft").write_text(" ".join([cluster.address, *raylets]))
(home / "draft").rename(home / "nodes")
signal.pause()
"""


@dataclass
class Nodes:
    address: str
    workers: list[psutil.Process]

    def replicas(self):
        """How many each worker node holds."""
        return [sum(map(is_replica, _alive(worker))) for worker in self.workers]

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
        # Ray writes the cluster's address into this folder, without making it.
        (home / "ray").mkdir()
        settings = LEAN_SERVE | sealed_off(home) | {"RAY_TMPDIR": str(home)}
        stack.enter_context(patch.dict(os.environ, settings))
        command = [sys.executable, "-Pc", _CLUSTER, str(home), str(count), str(cpus)]
        child = stack.enter_context(running(command, dict(os.environ), home / "output"))
        until(lambda: (home / "nodes").exists() or child.poll() is not None)
        assert child.poll() is None, (home / "output").read_text()
        address, *raylets = (home / "nodes").read_text().split()
        yield Nodes(address, [psutil.Process(int(pid)) for pid in raylets])


def _alive(node):
    with suppress(psutil.NoSuchProcess):
        return tree(node)
    return []
