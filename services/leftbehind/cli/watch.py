"""`leftbehind watch`."""

import signal
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cameras.addresses import CameraError, Source
from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.sources import SOURCE_HELP, TriggerModel, load_classifier, parse_source
from leftbehind.cli.tables import Server
from leftbehind.names import DEFAULT_DATA_DIR, ID, ID_RULE, MAX_CAMERAS

DEFAULT_CAMERA = "cabin"
# A link that has died must not hold up the next ride's photos for long.
_TIMEOUT_SECONDS = 60


def watch(
    vehicle: Annotated[str, typer.Option(metavar="ID", help="This vehicle's id.")],
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=]SOURCE...",
            help=f"{SOURCE_HELP} With none, it only sends what is in the spool.",
        ),
    ] = None,
    spool: Annotated[
        Path | None,
        typer.Option(
            help="The folder for unsent photos.", show_default=f"{DEFAULT_DATA_DIR}/spool"
        ),
    ] = None,
    server: Server = None,
    model: TriggerModel = "trigger",
) -> None:
    """Watch a vehicle's cameras, tell its rides from what they show, and send them to a server.

    While the server is out of reach, rides wait on disk. A video file is watched at full speed.
    """
    if not ID.fullmatch(vehicle):
        raise UsageError(f"the vehicle's id is not valid: {ID_RULE}")
    cameras, classify = _cameras(sources or []), load_classifier(model)
    from leftbehind.cli.connecting import connected, data_dir
    from leftbehind.watch import run
    from leftbehind.watch.spool import Spool, SpoolError

    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    file = (spool or data_dir() / "spool") / f"{vehicle}.sqlite"
    try:
        with (
            connected(server, _TIMEOUT_SECONDS) as client,
            closing(Spool(file, typer.echo)) as kept,
        ):
            run.watch(client, vehicle, cameras, classify, kept, typer.echo, stopping)
    except CameraError as error:
        raise UsageError(error) from None
    except SpoolError as error:
        raise CommandError(error) from None


def _cameras(texts: list[str]) -> dict[str, Source]:
    cameras = {}
    for text in texts:
        name, _, source = text.partition("=")
        if not (source and ID.fullmatch(name)) or Path(text[:255]).exists():
            name, source = DEFAULT_CAMERA, text
        if name in cameras:
            raise UsageError("give each camera a name of its own, as in left=SOURCE right=SOURCE")
        cameras[name] = parse_source(source)
    if len(cameras) > MAX_CAMERAS:
        raise UsageError(f"a ride has at most {MAX_CAMERAS} cameras")
    return cameras
