import re
import shutil
import subprocess
from itertools import takewhile

import pytest

from leftbehind.demo.show import SCENES
from leftbehind.vision.photos import decode
from tests.support.desk import signed_in
from tests.support.up import LEFTBEHIND, environment, without_network


@pytest.mark.usefixtures("network_namespaces")
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_demo_shows_its_alerts_and_reaches_for_nothing_outside(tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", trace]

    # strace waits for every descendant, so this returns only if the demo leaves none.
    run = subprocess.run(
        without_network([*strace, LEFTBEHIND, "demo"]),
        cwd=tmp_path,
        env=environment(webhook_url="ignored by the demo") | {"COLUMNS": "120"},
        capture_output=True,
        text=True,
        timeout=900,
    )

    assert run.returncode == 0, run.stderr
    assert dict(re.findall(r"(?m)^│ ([\w-]+) +│ (\w+)", run.stdout)) == {
        "phone": "items",
        "bag": "items",
        "wallet-and-keys": "items",
        "sun-moved": "clear",
        "covered-lens": "inconclusive",
    }
    for name in SCENES:
        assert decode((tmp_path / "demo-output" / f"{name}.jpg").read_bytes()).size
    calls = trace.read_text()
    hosts = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls))
    assert hosts
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    # A resolver on loopback would pass a question on to the outside.
    assert "htons(53)" not in calls


def test_it_can_leave_the_console_open_with_its_cases(tmp_path):
    command = [LEFTBEHIND, "demo", "--console"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            said = "".join(takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            address, password = re.search(r"at (http\S+)\n.* password (\w+)", said).groups()
            inbox = signed_in(address, "demo", password).get("/").text
        finally:
            demo.terminate()

    assert (inbox.count('class="card"'), demo.returncode) == (3, 0)
