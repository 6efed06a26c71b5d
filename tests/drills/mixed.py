"""The drill in which two releases work side by side, as they do during an upgrade."""

import json
import subprocess
import sys
from contextlib import ExitStack

from leftbehind.names import SIX_SERVICES
from tests.drills.fleet import Fleet, expect, rides
from tests.drills.local import final_check, installation
from tests.support.tools import ROOT, run
from tests.support.up import environment
from tests.support.waiting import until
from tests.support.webhook import API_KEY, WEBHOOK_SECRET


def mixed(folder, release, number=400, **settings):
    """The six services of a git revision join this checkout's, on the same Redis and photos."""
    run("git", "archive", f"--output={folder}/old.tar", str(release), "services", cwd=ROOT)
    run("tar", "xf", "old.tar", cwd=folder)
    with installation(folder, **settings) as (up, fleet), ExitStack() as stack:
        shared = {
            "redis_url": f"unix://{up.scratch_dir}/redis.sock",
            "data_dir": up.data_dir,
            "api_key": API_KEY,
            "webhook_url": fleet.alerts.url,
            "webhook_secret": WEBHOOK_SECRET,
        }
        log = stack.enter_context((folder / "old.log").open("w"))
        for service in SIX_SERVICES:
            own = environment(port=0, http_port=0, ready_file=folder / f"{service}.json", **shared)
            command = [sys.executable, "-P", "-m", "leftbehind", "serve", service]
            variables = own | {"PYTHONPATH": str(folder / "services")}
            process = stack.enter_context(subprocess.Popen(command, env=variables, stderr=log))
            stack.callback(process.terminate)
        until(lambda: all((folder / f"{service}.json").exists() for service in SIX_SERVICES))

        # Its HTTP calls go to the old capture, and its gRPC calls to the new one.
        old_http = json.loads((folder / "capture.json").read_text())["http"]
        with Fleet(up.grpc, f"http://{old_http}", API_KEY, fleet.alerts) as both:
            both.send_flat_out(rides(), number)
            figures = final_check(up, both)
    by_old = (folder / "old.log").read_text().count('"decided"')
    expect(0 < by_old < number, "one release did all the work")
    return figures | {"decided by the old release": by_old}
