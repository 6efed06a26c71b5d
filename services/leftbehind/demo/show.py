"""Runs the demo, in a folder and on ports of its own, whatever the user's settings are."""

import queue
import tempfile
import time
from pathlib import Path

from pydantic import HttpUrl
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from leftbehind.client import Client
from leftbehind.demo.receiver import Event, webhook_receiver
from leftbehind.launcher.stack import running_stack
from leftbehind.names import ServiceName
from leftbehind.results import overlay_jpeg
from leftbehind.runtime.credentials import api_key, webhook_secret
from leftbehind.runtime.settings import Settings
from leftbehind.samples import sample_pair

SCENES = ("phone", "bag", "wallet-and-keys", "sun-moved", "covered-lens")

_CAMERA = "rear"
_ALERT_SECONDS = 120
_COLOURS = {"items": "red", "clear": "green", "occupied": "cyan", "inconclusive": "yellow"}


class DemoError(Exception):
    pass


def run_demo(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    console = Console(highlight=False)
    table = Table(
        "ride", "verdict", "what the alert says", "last photo to alert", title="Signed webhooks"
    )
    with tempfile.TemporaryDirectory(prefix="leftbehind-demo-") as data_dir:
        quiet = Settings(data_dir=Path(data_dir), port=0, http_port=0, log_level="warning")
        with (
            webhook_receiver(webhook_secret(quiet)) as (url, events),
            Progress(console=console, transient=True) as progress,
        ):
            settings = quiet.model_copy(update={"webhook_url": HttpUrl(url)})
            starting = progress.add_task(
                "Starting Redis, Ray and six services", total=len(ServiceName)
            )
            with (
                running_stack(settings, lambda _: progress.advance(starting)) as stack,
                Client(stack.address(ServiceName.CAPTURE), api_key(settings)) as client,
            ):
                for scene in progress.track(SCENES, description="Sending rides"):
                    table.add_row(scene, *_ride(scene, client, events, out))
                progress.add_task("Stopping", total=None)
    console.print(table)
    console.print(f"The overlays are in {out}", markup=False, soft_wrap=True)


def _ride(scene: str, client: Client, events: queue.Queue[Event], out: Path) -> list[str]:
    """Sends one ride and saves its overlay. Returns the rest of its row in the table."""
    before, after = sample_pair(scene)
    client.open_ride(scene, "cab-7", [_CAMERA])
    client.add_photo(scene, _CAMERA, "before", before)
    start_time = time.monotonic()
    client.add_photo(scene, _CAMERA, "after", after)
    try:
        while (event := events.get(timeout=_ALERT_SECONDS))["subject"] != scene:
            pass
    except queue.Empty:
        raise DemoError(f"no alert came for the ride {scene}") from None
    seconds = time.monotonic() - start_time

    seen = client.get_ride(scene).cameras[0].result
    (out / f"{scene}.jpg").write_bytes(overlay_jpeg(after, seen))
    alert = event["data"]
    found = ", ".join(f"{item['label']} ({item['confidence']:.0%})" for item in alert["items"])
    return [
        f"[bold {_COLOURS[alert['verdict']]}]{alert['verdict']}",
        found or alert["reason"] or "nothing was left",
        f"{seconds * 1000:.0f} ms",
    ]
