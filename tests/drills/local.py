"""What the drills under `leftbehind up` share."""

from contextlib import contextmanager, suppress

from leftbehind.client import ServerError
from tests.drills.fleet import Alerts, Fleet, expect
from tests.support.up import Up
from tests.support.waiting import until
from tests.support.webhook import API_KEY, WEBHOOK_SECRET


@contextmanager
def installation(folder, alerts=None, **settings):
    """Gives `up`, and a fleet that uses it."""
    if alerts is None:
        with Alerts(WEBHOOK_SECRET) as own, installation(folder, own, **settings) as both:
            yield both
        return
    secrets = {"api_key": API_KEY, "webhook_url": alerts.url, "webhook_secret": WEBHOOK_SECRET}
    with (
        Up(folder, inference_runtime="onnx", **secrets, **settings) as up,
        Fleet(up.grpc, up.http, API_KEY, alerts) as fleet,
    ):
        yield up, fleet


def settled_status(up):
    """The status, once every service is ready and every queue is empty."""

    def settled():
        with suppress(ServerError), up.client() as client:
            status = client.status()
            return not status.problems and not any(q.messages for q in status.queues) and status

    return until(settled)


def final_check(up, fleet):
    fleet.await_verdicts()
    status = settled_status(up)
    figures = fleet.check()
    fleet.check_records()
    expect(not status.dead_letters, f"{status.dead_letters} messages were given up on")
    return figures
