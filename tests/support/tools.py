"""The outside programs that scripts/ensure-tools installs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm" / "leftbehind"


def tool(name: str) -> str:
    own = [str(ROOT / ".venv/tools" / folder) for folder in ("bin", "sbin")]
    search_path = os.pathsep.join([*own, os.environ["PATH"]])
    if (found := shutil.which(name, path=search_path)) is None:
        pytest.skip(f"needs {name}; run scripts/ensure-tools")
    return found


def run(name: str, *arguments: object, stdin: str | None = None, **options: object) -> str:
    command = [tool(name), *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, **options)
    if done.returncode:
        raise ToolError(f"{name} {arguments[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class ToolError(Exception):
    pass
