"""Runs the demo, in a folder and on ports of its own, whatever the user's settings are."""

import queue
import secrets
import socket
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from pydantic import HttpUrl
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from leftbehind.admin_client import AdminClient
from leftbehind.client import Client
from leftbehind.demo.receiver import Event, webhook_receiver
from leftbehind.launcher.stack import Stack, running_stack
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


def run_demo(out: Path, keeps_console_open: bool = False) -> None:
    out.mkdir(parents=True, exist_ok=True)
    console = Console(highlight=False)
    table = Table(
        "ride", "verdict", "what the alert says", "last photo to alert", title="Signed webhooks"
    )
    with ExitStack() as running:
        data_dir = running.enter_context(tempfile.TemporaryDirectory(prefix="leftbehind-demo-"))
        settings = _settings(Path(data_dir))
        url, events = running.enter_context(webhook_receiver(webhook_secret(settings)))
        settings = settings.model_copy(update={"webhook_url": HttpUrl(url)})
        with Progress(console=console, transient=True) as progress:
            starting = progress.add_task(
                "Starting Redis, Ray and the services", total=len(ServiceName)
            )
            stack = running.enter_context(
                running_stack(settings, lambda _: progress.advance(starting))
            )
            address = stack.address(ServiceName.CAPTURE)
            client = running.enter_context(AdminClient(address, api_key(settings)))
            for scene in progress.track(SCENES, description="Sending rides"):
                table.add_row(scene, *_ride(scene, client, events, out))
        console.print(table)
        console.print(f"The overlays are in {out}", markup=False, soft_wrap=True)
        if keeps_console_open:
            _keep_open(stack, client, console)


def _settings(data_dir: Path) -> Settings:
    # The notifier has to know the address of passengers' links before the console has started.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        link_port = probe.getsockname()[1]
    return Settings(
        data_dir=data_dir,
        port=0,
        http_port=0,
        link_port=link_port,
        link_url=f"http://127.0.0.1:{link_port}",
        log_level="warning",
    )


def _keep_open(stack: Stack, client: AdminClient, console: Console) -> None:
    password = secrets.token_hex(6)
    client.set_user("demo", password)
    address = stack.address(ServiceName.CONSOLE, "console")
    console.print(f"\nThe console is at http://{address}", soft_wrap=True)
    console.print(f"Sign in as demo, with the password {password}", soft_wrap=True)
    console.print("Ctrl-C stops it, and deletes its rides.")
    with suppress(KeyboardInterrupt):
        stack.keep_running()


def _ride(scene: str, client: Client, events: queue.Queue[Event], out: Path) -> list[str]:
    """Sends one ride and saves its overlay. Returns the rest of its row in the table."""
    before, after = sample_pair(scene)
    number = SCENES.index(scene)
    contact = {"email": f"passenger-{number + 1}@example.com"}
    client.open_ride(scene, f"cab-{7 + number}", [_CAMERA], contact)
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
