"""`leftbehind camera`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cameras.addresses import CameraError, shown
from leftbehind.cli.errors import UsageError
from leftbehind.cli.sources import SOURCE_HELP, TriggerModel, load_classifier, parse_source
from leftbehind.cli.tables import AsJson, Server, print_rows

if TYPE_CHECKING:
    from leftbehind.cameras.check import Report

camera = typer.Typer(no_args_is_help=True, help="Check a camera, and list those that have a fault.")


@camera.command()
def check(
    source: Annotated[str, typer.Argument(help=SOURCE_HELP)],
    picture: Annotated[Path, typer.Option(help="Save its best frame here.")] = Path("camera.jpg"),
    seconds: Annotated[float, typer.Option(min=0.5, max=600, help="How long to look.")] = 3,
    model: TriggerModel = "trigger",
    as_json: AsJson = False,
) -> None:
    """Measure a camera's sharpness, exposure, noise, frame rate and delay, and save a picture.

    Exits with 1 if something should be put right, and with 2 if the camera cannot be read.
    """
    parsed, classify = parse_source(source), load_classifier(model)
    from PIL import Image

    from leftbehind.cameras.check import check_camera
    from leftbehind.vision.photos import decode

    if isinstance(parsed, Path) and picture.exists() and picture.samefile(parsed):
        raise UsageError(f"the picture would replace {parsed}: name another with --picture")
    try:
        report, photo = check_camera(parsed, seconds, classify)
    except CameraError as error:
        raise UsageError(f"{shown(parsed)}: {error}") from None
    try:
        Image.fromarray(decode(photo)).save(picture, quality=92)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot write {picture}: {error}") from None
    if as_json:
        typer.echo(json.dumps(asdict(report) | {"picture": str(picture)}))
    else:
        _print_report(report, picture)
    raise typer.Exit(1 if report.advice else 0)


@camera.command()
def faults(server: Server = None, as_json: AsJson = False) -> None:
    """List the fleet's cameras that have gone dark, blurred, askew or silent."""
    from leftbehind.cli.connecting import connected
    from leftbehind.vehicle_json import fault_to_json

    with connected(server) as client:
        rows = [fault_to_json(each) for each in client.camera_faults()]
    print_rows(rows, ("vehicle_id", "camera", "fault", "fault_since"), as_json)


def _print_report(report: "Report", picture: Path) -> None:
    from leftbehind.cameras.check import GOOD_SHARPNESS, MOST_NOISE

    lines = {
        "size": f"{report.width}x{report.height}",
        "sharpness": f"{report.sharpness:.2f} (good from {GOOD_SHARPNESS:.2f})",
        "exposure": f"{report.brightness:.0f} of 255, with {report.dark_share:.0%} black and "
        f"{report.blown_share:.0%} blown out",
        "noise": report.noise is not None and f"{report.noise:.1f} (good up to {MOST_NOISE})",
        "frame rate": report.frame_rate is not None
        and f"{report.frame_rate:.1f} a second, with gaps of up to "
        f"{report.longest_gap_seconds:.2f} s",
        "delay": f"{report.delay_seconds:.2f} s to the first picture",
        "trigger": "sees a person" if report.occupied else "sees nobody",
        "picture": picture,
    }
    for name, value in lines.items():
        typer.echo(f"{name:12}{value or 'unknown: one frame came'}")
    typer.echo("\n".join(f"problem: {each}" for each in report.advice) or "the camera is fit")
