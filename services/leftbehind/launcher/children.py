"""Child processes that are restarted when they die, and that never outlive this process."""

import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leftbehind.launcher import reaper
from leftbehind.runtime.logs import log

_FIRST_DELAY_SECONDS = 0.2
_LONGEST_DELAY_SECONDS = 5
# A child that lived this long was not failing at start, so its delay begins again.
_SETTLED_SECONDS = 10

# -P keeps files in the user's working directory from being imported in place of ours.
PYTHON = (sys.executable, "-P")


@dataclass
class _Child:
    command: Sequence[str]
    environment: Mapping[str, str]
    process: subprocess.Popen[bytes] | None = None
    # When it started or, while it is down, when it will.
    start_time: float = 0
    delay_seconds: float = _FIRST_DELAY_SECONDS


class Children:
    def __init__(self, scratch_dir: Path, lock: int) -> None:
        """The scratch folder is deleted last. Every child holds the lock, a file descriptor."""
        self._children: dict[str, _Child] = {}
        self._lock = lock
        self._reaper = subprocess.Popen(
            [*PYTHON, "-m", reaper.__name__, scratch_dir],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def start(self, name: str, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._children[name] = child = _Child(command, environment)
        self._spawn(child)

    def set_environment(self, name: str, environment: Mapping[str, str]) -> None:
        """For the child's next start."""
        self._children[name].environment = environment

    def collect_dead(self) -> dict[str, int]:
        """The exit status of each child that has died since the last call."""
        statuses = {}
        for name, child in self._children.items():
            if child.process is not None and (status := child.process.poll()) is not None:
                statuses[name] = status
                self._clear_away(child)
                now = time.monotonic()
                if now - child.start_time > _SETTLED_SECONDS:
                    child.delay_seconds = _FIRST_DELAY_SECONDS
                child.start_time = now + child.delay_seconds
                child.delay_seconds = min(2 * child.delay_seconds, _LONGEST_DELAY_SECONDS)
        return statuses

    def restart_dead(self) -> None:
        for name, status in self.collect_dead().items():
            log.warning("restarting", child=name, exit_status=status)
        for child in self._children.values():
            if child.process is None and time.monotonic() >= child.start_time:
                self._spawn(child)

    def stop(self, names: Sequence[str], seconds: float) -> None:
        """Asks these children to stop, and kills what is left of them after that long."""
        children = [self._children[name] for name in names if name in self._children]
        processes = [child.process for child in children if child.process is not None]
        for process in processes:
            process.terminate()
        end_time = time.monotonic() + seconds
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, end_time - time.monotonic()))
        for child in children:
            self._clear_away(child)

    def close(self) -> None:
        # Last first, so that none outlives what it depends on and complains of that.
        for child in reversed(self._children.values()):
            self._clear_away(child)
        self._reaper.communicate()

    def _spawn(self, child: _Child) -> None:
        # In a session of its own, a child gets no Ctrl-C from the terminal, so Redis can stay up
        # while the services drain; and all that it starts can be found again.
        child.process = subprocess.Popen(
            child.command,
            env=child.environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
            start_new_session=True,
            pass_fds=[self._lock],
        )
        child.start_time = time.monotonic()
        self._tell_reaper(f"+{child.process.pid}")

    def _clear_away(self, child: _Child) -> None:
        if child.process is not None:
            reaper.kill_sessions([child.process.pid])
            child.process.wait()
            self._tell_reaper(f"-{child.process.pid}")
            child.process = None

    def _tell_reaper(self, line: str) -> None:
        assert self._reaper.stdin is not None
        with suppress(BrokenPipeError):
            self._reaper.stdin.write(f"{line}\n".encode())
