"""The fleet of the cluster drill. It runs in a pod, so that its calls pass through the Service.

It sends rides until the file PHASE says `end`, and then prints its figures for each phase.
"""

import json
import os
import sys
import time
from bisect import bisect
from collections import Counter
from pathlib import Path

from tests.drills.fleet import Alerts, Fleet, percentiles, rides

PHASE = Path("/tmp/phase")
WEBHOOK_PORT = 8000


def main(capture, per_second):
    names, start_times = ["steady"], [0]

    def has_ended():
        if PHASE.exists() and (name := PHASE.read_text().strip()) not in ("", names[-1]):
            names.append(name)
            start_times.append(time.monotonic())
        return names[-1] == "end"

    def phase_at(moment):
        return names[bisect(start_times, moment) - 1]

    with (
        Alerts(os.environ["WEBHOOK_SECRET"], ("", WEBHOOK_PORT)) as alerts,
        Fleet(f"{capture}:50051", f"http://{capture}:8080", os.environ["API_KEY"], alerts) as fleet,
    ):
        fleet.send(rides(), float(per_second), until=has_ended)
        figures = fleet.check()
        fleet.check_records()
    for name in names[:-1]:
        own = [ride for ride in fleet.sent if phase_at(ride.accept_time) == name]
        models = Counter(alerts.by_ride[ride.id][0][1]["data"]["model"] for ride in own)
        figures[name] = {
            "rides": len(own),
            "failed calls": sum(phase_at(moment) == name for moment, _ in fleet.failures),
            "seconds to alert": percentiles(fleet.delays(own)) if own else None,
            "models": dict(models),
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
