import shutil
import subprocess

import pytest


@pytest.fixture
def make(pytestconfig, tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(pytestconfig.rootpath / name, tmp_path)
    return lambda *arguments: subprocess.run(
        ["make", *arguments, ".venv/serve.installed"], cwd=tmp_path, capture_output=True, text=True
    )


def test_a_half_made_environment_is_made_again(make, tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").touch()

    assert "-m venv .venv" in make("--dry-run").stdout


def test_an_unfit_python_is_explained_before_anything_is_made(make, tmp_path):
    run = make("PYTHON=false")

    assert run.returncode != 0
    assert "needs Python 3.11 or newer" in run.stderr
    assert not (tmp_path / ".venv").exists()
