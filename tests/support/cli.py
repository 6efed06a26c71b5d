import subprocess
import sys


def leftbehind(*arguments):
    """Runs a command to its end. However it ends, it must show no traceback."""
    command = [sys.executable, "-m", "leftbehind", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert "Traceback" not in done.stderr
    return done
