import subprocess
import sys

from typer.testing import CliRunner

from leftbehind.cli.app import app


def invoked(*arguments):
    """What a command prints, run in this process to spare the import of PyTorch."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def leftbehind(*arguments):
    """Runs a command to its end. However it ends, it must show no traceback."""
    command = [sys.executable, "-m", "leftbehind", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert "Traceback" not in done.stderr
    return done
