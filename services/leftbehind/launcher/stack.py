"""Starts Redis, the six services and the console in order, and stops them in order."""

import asyncio
import fcntl
import json
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from pydantic import SecretStr
from redis import RedisError

from leftbehind.launcher.children import PYTHON, Children
from leftbehind.launcher.redis_server import redis_command
from leftbehind.names import ServiceName
from leftbehind.runtime.connection import connect
from leftbehind.runtime.errors import SetupError, describe
from leftbehind.runtime.http import listen
from leftbehind.runtime.metrics import SHARED_FOLDER_VARIABLE
from leftbehind.runtime.settings import PREFIX, Settings

REDIS = "redis"
POLL_SECONDS = 0.1

_METRICS = "metrics"
_LOOPBACK = "127.0.0.1"
# By their settings, and their names in a ready file.
_KNOWN_PORTS = {
    ServiceName.CAPTURE: {"port": "grpc", "http_port": "http"},
    ServiceName.CONSOLE: {"console_port": "console", "link_port": "links"},
}
_LOCK_SECONDS = 3
_REDIS_START_SECONDS = 300
_SERVICE_START_SECONDS = 600
# Beyond draining, for Ray to shut down.
_EXIT_SECONDS = 10


@dataclass(frozen=True)
class Stack:
    children: Children
    scratch_dir: Path

    def address(self, service: str, protocol: str = "grpc") -> str:
        return str(json.loads(self.ready_file(service).read_text())[protocol])

    def keep_running(self) -> NoReturn:
        while True:
            self.children.restart_dead()
            time.sleep(POLL_SECONDS)

    def ready_file(self, service: str) -> Path:
        return self.scratch_dir / f"{service}.json"


@contextmanager
def running_stack(
    settings: Settings, on_ready: Callable[[str], None] = lambda _service: None
) -> Iterator[Stack]:
    """Enters once every service is ready. To keep them so, call `keep_running`."""
    with _locked(settings.data_dir) as lock, _reserved_ports(settings):
        scratch_dir = Path(tempfile.mkdtemp(prefix="leftbehind-", dir=settings.scratch_dir))
        socket_path = scratch_dir / "redis.sock"
        (scratch_dir / _METRICS).mkdir()
        outside_redis = settings.redis_url or settings.redis_sentinels
        if not outside_redis:
            own_redis = {"redis_url": SecretStr(f"unix://{socket_path}"), "redis_password": None}
            settings = settings.model_copy(update=own_redis)
        with closing(Children(scratch_dir, lock)) as children:
            stack = Stack(children, scratch_dir)
            if not outside_redis:
                command = redis_command(settings.data_dir / "redis", socket_path)
                children.start(REDIS, command, plain_environment())
            _await_redis(stack, settings, _LOCK_SECONDS if outside_redis else _REDIS_START_SECONDS)
            settings = _with_free_console_ports(settings)
            for service in ServiceName:
                command = [*PYTHON, "-m", "leftbehind", "serve", service]
                children.start(service, command, _environment(stack, settings, service))
            _await_services(stack, on_ready)
            _keep_ports(stack, settings)
            try:
                yield stack
            finally:
                children.stop(list(ServiceName), settings.drain_seconds + _EXIT_SECONDS)
                children.stop([REDIS], _EXIT_SECONDS)


@contextmanager
def _locked(data_dir: Path) -> Iterator[int]:
    """Two Redis servers on one folder would ruin it."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data_dir / "lock").open("w") as file:
        # The children of a launcher that was just killed take a moment to go.
        for _ in _polls(_LOCK_SECONDS):
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
        else:
            raise SetupError(f"another leftbehind is using {data_dir}")
        yield file.fileno()


@contextmanager
def _reserved_ports(settings: Settings) -> Iterator[None]:
    """Keeps a child that asks for any free port from being given one that the user has named.

    A socket that is bound for reuse, and does not listen, still lets the port's owner have it.
    """
    keys = (key for protocols in _KNOWN_PORTS.values() for key in protocols)
    with ExitStack() as held:
        for port in filter(None, (getattr(settings, key) for key in keys)):
            holder = held.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            # If it is taken, its service says so.
            with suppress(OSError):
                holder.bind((_LOOPBACK, port))
        yield


def _with_free_console_ports(settings: Settings) -> Settings:
    """Ports that nobody asked for must not keep a second `up`, or the first, from starting."""
    free = {}
    for key in _KNOWN_PORTS[ServiceName.CONSOLE].keys() - settings.model_fields_set:
        try:
            listen(settings.console_host or _LOOPBACK, getattr(settings, key)).close()
        except SetupError:
            free[key] = 0
        if settings.http_port != Settings.model_fields["http_port"].default:
            free[key] = 0
    return settings.model_copy(update=free)


def _keep_ports(stack: Stack, settings: Settings) -> None:
    """Ports that were left to the system must not change when their service is restarted."""
    for service, protocols in _KNOWN_PORTS.items():
        taken = {
            key: int(stack.address(service, protocol).rpartition(":")[2])
            for key, protocol in protocols.items()
        }
        environment = _environment(stack, settings.model_copy(update=taken), service)
        stack.children.set_environment(service, environment)


def _environment(stack: Stack, settings: Settings, service: ServiceName) -> dict[str, str]:
    own: dict[str, object] = {
        "scratch_dir": stack.scratch_dir,
        "ready_file": stack.ready_file(service),
    }
    if service != ServiceName.CAPTURE:
        # Only the front door needs a known port, or to be reached from elsewhere.
        own |= {"host": _LOOPBACK, "port": 0, "health_port": None, "metrics_port": None}
    return {
        **plain_environment(),
        **settings.model_copy(update=own).as_environment(),
        # So capture's page has the metrics of all.
        SHARED_FOLDER_VARIABLE: str(stack.scratch_dir / _METRICS),
    }


def plain_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}


def _await_redis(stack: Stack, settings: Settings, seconds: float) -> None:
    async def ping() -> None:
        async with connect(settings) as redis:
            await redis.ping()

    for _ in _polls(seconds):
        if stack.children.collect_dead():
            log_file = settings.data_dir / "redis" / "redis.log"
            raise SetupError(f"Redis did not start; see {log_file}")
        try:
            return asyncio.run(ping())
        except RedisError as error:
            cause = describe(error)
    raise SetupError(f"Redis does not answer ({cause})")


def _await_services(stack: Stack, on_ready: Callable[[str], None]) -> None:
    waiting = list(ServiceName)
    for _ in _polls(_SERVICE_START_SECONDS):
        if dead := stack.children.collect_dead():
            raise SetupError(f"{' and '.join(dead)} did not start")
        for service in [name for name in waiting if stack.ready_file(name).exists()]:
            waiting.remove(service)
            on_ready(service)
        if not waiting:
            return
    raise SetupError(f"{' and '.join(waiting)} did not start in {_SERVICE_START_SECONDS} seconds")


def _polls(seconds: float) -> Iterator[None]:
    end_time = time.monotonic() + seconds
    while time.monotonic() < end_time:
        yield
        time.sleep(POLL_SECONDS)
