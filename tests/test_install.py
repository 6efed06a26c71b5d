"""The package as users get it, in a fresh environment outside the checkout."""

import json
import subprocess
import sys

import pytest

from tests.support.up import environment, without_network


def wheel(checkout, folder):
    # By way of the source archive, so that stale files in build/ cannot slip in.
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, checkout], check=True)
    (built,) = folder.glob("*.whl")
    return built


def git_url(checkout, _folder):
    if not (checkout / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+file://{checkout}"


@pytest.mark.usefixtures("network_namespaces")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_plain_install_is_light_and_compares_offline(source, pytestconfig, tmp_path):
    checkout, fresh = pytestconfig.rootpath, tmp_path / "fresh"
    subprocess.run([sys.executable, "-m", "venv", fresh], check=True)
    pins = f"--constraint={checkout / 'constraints.txt'}"
    install = [fresh / "bin/pip", "install", "--no-compile", pins, source(checkout, tmp_path)]
    subprocess.run(install, cwd=tmp_path, check=True)
    (packages,) = fresh.glob("lib/*/site-packages")

    def run(*command):
        offline = without_network([fresh / "bin" / command[0], *command[1:]])
        return subprocess.run(
            offline, cwd=tmp_path, env=environment(), capture_output=True, text=True
        )

    assert not {"torch", "ray", "redis"} & {path.name for path in packages.iterdir()}
    photos = packages / "leftbehind/demo/pictures/phone"
    compared = run("leftbehind", "compare", photos / "before.jpg", photos / "after.jpg", "--json")
    assert compared.returncode == 0, compared.stderr
    assert json.loads(compared.stdout)["verdict"] == "items"
    assert run("python", "-c", "import leftbehind.client").returncode == 0
    for command in (["up"], ["serve", "capture"], ["demo"]):
        refused = run("leftbehind", *command)
        assert refused.returncode == 2
        assert "needs the 'serve' extra" in refused.stderr
