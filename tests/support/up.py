"""`leftbehind up`, run as a user runs it."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from redis import Redis

from leftbehind.admin_client import AdminClient
from leftbehind.bench.processes import free_ports
from tests.support.waiting import PATIENCE_SECONDS, until
from tests.support.webhook import API_KEY

LEFTBEHIND = str(Path(sys.executable).with_name("leftbehind"))


def environment(**settings: object) -> dict[str, str]:
    """This process's variables, with exactly these settings."""
    plain = {k: v for k, v in os.environ.items() if not k.startswith("LEFTBEHIND_")}
    return plain | {f"LEFTBEHIND_{key.upper()}": str(value) for key, value in settings.items()}


def leftbehind(
    *arguments: object, timeout: float | None = 900, **settings: object
) -> subprocess.CompletedProcess[str]:
    command = [LEFTBEHIND, *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**settings), capture_output=True, text=True, timeout=timeout
    )


def without_network(command: Sequence[object]) -> list[str]:
    """The command in a network namespace that has only loopback."""
    script = 'ip link set lo up && exec "$@"'
    return ["unshare", "--map-root-user", "--net", "sh", "-c", script, "-", *map(str, command)]


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Up:
    def __init__(self, folder: Path, *more_flags: str, **settings: object) -> None:
        port, http_port = free_ports(2)
        folder.mkdir(exist_ok=True)
        self.data_dir = folder / "data"
        self.grpc, self.http = f"127.0.0.1:{port}", f"http://127.0.0.1:{http_port}"
        self.output = folder / "output"
        flags = [f"--port={port}", f"--http-port={http_port}", f"--data-dir={self.data_dir}"]
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [LEFTBEHIND, "up", *flags, *more_flags],
                env=environment(**settings),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def __enter__(self) -> "Up":
        try:
            until(lambda: "\nready\n" in self.output.read_text() or self.process.poll() is not None)
            assert self.process.poll() is None, self.output.read_text()
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self.process.poll() is None:
                self.press_ctrl_c()
        finally:
            self.process.kill()

    def press_ctrl_c(self) -> int:
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE_SECONDS)

    def client(self, api_key: str = API_KEY) -> AdminClient:
        return AdminClient(self.grpc, api_key, PATIENCE_SECONDS, patience_seconds=0)

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def find(self, words: str) -> psutil.Process | None:
        """The descendant that has these words in its command line."""
        for process in self.descendants():
            with suppress(psutil.Error):
                if words in " ".join(process.cmdline()):
                    return process
        return None

    @property
    def scratch_dir(self) -> Path:
        return Path(self.find("launcher.reaper").cmdline()[-1])

    def redis(self) -> Redis:
        return Redis(unix_socket_path=str(self.scratch_dir / "redis.sock"))

    def address(self, service: str, protocol: str = "grpc") -> str:
        return json.loads((self.scratch_dir / f"{service}.json").read_text())[protocol]

    def site(self, name: str) -> str:
        """`console` or `links`."""
        return f"http://{self.address('console', name)}"
