"""The command for a Redis that loses nothing it has confirmed, and that only its owner reaches."""

import re
import shutil
import subprocess
from pathlib import Path

from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.redis_check import OLDEST_VERSION


def redis_command(folder: Path, socket_path: Path) -> list[str]:
    folder.mkdir(mode=0o700, exist_ok=True)
    options = {
        "port": "0",
        "unixsocket": str(socket_path),
        "unixsocketperm": "600",
        "dir": str(folder),
        "appendonly": "yes",
        "appendfsync": "always",
        "save": "",
        "maxmemory-policy": "noeviction",
        # Or what was erased could stay in memory and on disk, in a block that it shared.
        "stream-node-max-entries": "1",
        "slowlog-max-len": "0",
        "loglevel": "warning",
        "logfile": str(folder / "redis.log"),
    }
    return [_program(), *(part for key, value in options.items() for part in (f"--{key}", value))]


def _program() -> str:
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is not None:
        banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        version = re.search(r"v=(\d+)", banner)
        if version and int(version[1]) >= OLDEST_VERSION:
            return program
    raise SetupError(
        f"redis-server {OLDEST_VERSION} or newer is not on the PATH. Install it (on Debian or "
        "Ubuntu: sudo apt-get install redis-server), or set LEFTBEHIND_REDIS_URL"
    )
