"""Watches in one thread and uploads in another, so that neither holds up the other."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from leftbehind.cameras.addresses import Source
from leftbehind.cameras.lookout import Lookout
from leftbehind.cameras.sights import Classifier
from leftbehind.cameras.trigger import Trigger
from leftbehind.client import Client, ServerError
from leftbehind.watch.spool import Spool
from leftbehind.watch.uploader import Uploader

# A first start waits this long for the zones, without which the driver is a passenger.
_ZONES_SECONDS = 5


def watch(
    client: Client,
    vehicle_id: str,
    sources: Mapping[str, Source],
    classify: Classifier,
    spool: Spool,
    say: Callable[[str], None],
    stopping: threading.Event,
) -> None:
    """Runs until told to stop, or until the sources have ended and all is sent."""
    lookout = None
    if sources:
        lookout = Lookout(sources, classify, Trigger(vehicle_id, sources, spool.latest()))
    uploader = Uploader(client, vehicle_id, spool, lookout, say)
    has_zones, has_ended = threading.Event(), threading.Event()

    def look() -> None:
        has_zones.wait(_ZONES_SECONDS)
        step = None
        for step in lookout.steps(stopping) if lookout else ():
            spool.add(step)
            event = ("started", "ended")[step.take] if step.take < 2 else f"take {step.take}"
            say(f"ride {step.ride_id}: {event}")
            uploader.wake.set()
        if lookout and step is None:
            say("no ride was seen")
        has_ended.set()
        uploader.wake.set()

    def upload() -> None:
        with suppress(ServerError):
            uploader.fetch_vehicle()
        has_zones.set()
        while not stopping.is_set():
            was_over = has_ended.is_set()
            if uploader.run_round(is_attended=was_over):
                if was_over:
                    return
                uploader.idle()

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(look), pool.submit(upload)]
        try:
            while not stopping.wait(0.1) and not jobs[1].done():
                if jobs[0].done():
                    jobs[0].result()
                for name, problem in (lookout.new_problems() if lookout else {}).items():
                    say(f"camera {name}: {problem or 'it is back'}")
        finally:
            stopping.set()
            # This cuts short an upload that hangs. What it carried is still in the spool.
            client.close()
    jobs[0].result()
    # How gRPC meets a call on the channel that has just been closed.
    with suppress(ValueError):
        jobs[1].result()
