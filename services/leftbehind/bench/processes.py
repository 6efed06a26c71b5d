"""What processes use."""

import socket
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import STDOUT, Popen

import psutil

from leftbehind.names import ServiceName

REPLICAS, REST_OF_RAY, REDIS, LAUNCHER = "Ray replicas", "rest of Ray", "Redis", "up"
_EXIT_SECONDS = 60


@dataclass
class Usage:
    cpu_seconds: float = 0
    # With shared pages split among their users, and counted whole.
    megabytes: float = 0
    resident_megabytes: float = 0


def tree(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def usage_of(processes: list[psutil.Process]) -> Usage:
    usage = Usage()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            usage.cpu_seconds += sum(process.cpu_times()[:4])
            usage.megabytes += memory.pss / 2**20
            usage.resident_megabytes += memory.rss / 2**20
    return usage


def is_replica(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return "ray::ServeReplica" in " ".join(process.cmdline())
    return False


def usage_by_part(up: psutil.Process) -> dict[str, Usage]:
    """Every process of `leftbehind up` counts in exactly one part."""
    parts: dict[str, list[psutil.Process]] = defaultdict(list)
    for child in up.children():
        *_, last = words = child.cmdline()
        name = last if last in list(ServiceName) else REDIS if "redis" in words[0] else LAUNCHER
        parts[name].append(child)
        for below in child.children(recursive=True):
            of_ray = REPLICAS if is_replica(below) else REST_OF_RAY
            parts[of_ray if name == ServiceName.INFERENCE else name].append(below)
    parts[LAUNCHER].append(up)
    order = [*map(str, ServiceName), REPLICAS, REST_OF_RAY, REDIS, LAUNCHER]
    return {name: usage_of(parts[name]) for name in order if name in parts}


@contextmanager
def running(command: list[str], environment: dict[str, str], log: Path) -> Iterator[Popen[bytes]]:
    """In the log's folder. Ctrl-C does not reach it, and none of its processes stays behind."""
    with log.open("wb") as output:
        child = Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdout=output,
            stderr=STDOUT,
            start_new_session=True,
        )
    try:
        yield child
    finally:
        left = tree(psutil.Process(child.pid)) if child.poll() is None else []
        child.terminate()
        psutil.wait_procs(left[:1], _EXIT_SECONDS)
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
