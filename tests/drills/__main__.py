"""Runs one drill and prints its figures. docs/drills.md describes them."""

import argparse
import tempfile
from pathlib import Path

import yaml

from tests.drills.backup import backup
from tests.drills.cameras import cameras
from tests.drills.cluster import cluster
from tests.drills.dismissals import dismissals
from tests.drills.failures import failover, kills, outage, webhook
from tests.drills.inbox import inbox
from tests.drills.learning import learning
from tests.drills.load import burst, soak
from tests.drills.mixed import mixed
from tests.drills.scaling import autoscale, ceiling, node, replicas
from tests.drills.things import things
from tests.drills.timings import calls, commands

OF_SERVICES = (cluster, mixed, kills, outage, webhook, failover, backup, burst, soak, cameras)
OF_SCALE = (replicas, autoscale, node, ceiling)
OTHERS = (things, dismissals, learning, inbox, commands, calls)
DRILLS = {drill.__name__: drill for drill in (*OF_SERVICES, *OF_SCALE, *OTHERS)}

parser = argparse.ArgumentParser("python -m tests.drills", description=__doc__)
parser.add_argument("drill", choices=DRILLS)
parser.add_argument("options", nargs="*", metavar="NAME=VALUE", help="its arguments, or settings")
arguments = parser.parse_args()
pairs = (option.partition("=") for option in arguments.options)
options = {name: yaml.safe_load(value) for name, _, value in pairs}

with tempfile.TemporaryDirectory(prefix="drill-", ignore_cleanup_errors=True) as folder:
    try:
        figures = DRILLS[arguments.drill](Path(folder), **options)
    except Exception:
        for log in Path(folder).glob("**/output"):
            lines = [line for line in log.read_text().splitlines() if '"decided"' not in line]
            print(*lines[-60:], sep="\n")
        raise
print(
    yaml.safe_dump(figures, sort_keys=False, default_flow_style=None, width=100), "passed", sep=""
)
