"""Kills what the launcher started, however the launcher ends, SIGKILL included.

It runs as a process of its own. Its input is a pipe from the launcher, with a line `+ID` for each
session begun and `-ID` for each one ended. The system closes the pipe when the launcher is gone.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Collection
from contextlib import suppress

import psutil


def kill_sessions(session_ids: Collection[int]) -> None:
    """Sessions rather than process groups, because Ray's workers make groups of their own."""
    while members := [pid for pid in psutil.pids() if _is_alive_in(pid, session_ids)]:
        for pid in members:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)


def _is_alive_in(pid: int, session_ids: Collection[int]) -> bool:
    try:
        return (
            os.getsid(pid) in session_ids and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        )
    except (OSError, psutil.Error):
        return False


def main(scratch_dir: str) -> None:
    session_ids: set[int] = set()
    for line in sys.stdin:
        if line.startswith("+"):
            session_ids.add(int(line[1:]))
        else:
            session_ids.discard(int(line[1:]))
    kill_sessions(session_ids)
    shutil.rmtree(scratch_dir, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1])
