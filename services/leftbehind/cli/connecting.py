"""How a command finds the server, its key and its certificates."""

import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

import grpc

from leftbehind.admin_client import AdminClient
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.client import ServerError, Tls
from leftbehind.names import API_KEY_FILE, DEFAULT_DATA_DIR, DEFAULT_PORT

P = ParamSpec("P")
T = TypeVar("T")

_TLS_SCHEME = "tls://"
_OVERLOAD_PATIENCE_SECONDS = 600
_CALLERS_FAULTS = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND)


@contextmanager
def connected(server: str | None, timeout_seconds: float = 120) -> Iterator[AdminClient]:
    """Its calls are tried once: whoever typed a wrong address should hear of it at once."""
    server = server or _variable("SERVER") or f"127.0.0.1:{_variable('PORT') or DEFAULT_PORT}"
    files = [_variable(f"TLS_{name}_FILE") for name in ("CA", "CERT", "KEY")]
    tls = Tls(*files) if server.startswith(_TLS_SCHEME) or any(files) else None
    address = server.removeprefix(_TLS_SCHEME)
    try:
        with AdminClient(
            address, _api_key(address), timeout_seconds, tls, patience_seconds=0
        ) as client:
            yield client
    except UnicodeEncodeError:
        raise UsageError("an argument is not UTF-8") from None
    except ServerError as error:
        raise (UsageError if error.code in _CALLERS_FAULTS else CommandError)(error) from error


def patiently(call: Callable[P, T]) -> Callable[P, T]:
    """Waits for an overloaded server, as long as it asks."""

    def patient(*arguments: P.args, **named: P.kwargs) -> T:
        end_time = time.monotonic() + _OVERLOAD_PATIENCE_SECONDS
        while True:
            try:
                return call(*arguments, **named)
            except ServerError as error:
                is_overload = error.code == grpc.StatusCode.RESOURCE_EXHAUSTED
                if not (is_overload and error.retry_seconds and time.monotonic() < end_time):
                    raise
                time.sleep(error.retry_seconds)

    return patient


def data_dir() -> Path:
    return Path(_variable("DATA_DIR") or DEFAULT_DATA_DIR).expanduser()


def _api_key(address: str) -> str:
    if key := _variable("API_KEY"):
        return key
    # The key that `up` made, which must never be sent to another machine.
    if re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\]):\d+", address):
        with suppress(OSError):
            return (data_dir() / API_KEY_FILE).read_text()
    raise UsageError(f"the server at {address} needs the API key in LEFTBEHIND_API_KEY")


def _variable(name: str) -> str | None:
    return os.environ.get(f"LEFTBEHIND_{name}") or None
