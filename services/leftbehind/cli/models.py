"""`leftbehind models` and `leftbehind check-model`."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.compare import DetectorOption
from leftbehind.cli.extras import require
from leftbehind.cli.services import setup_errors_explained
from leftbehind.models.catalogue import CATALOGUE


def models(
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the models that come with leftbehind."""
    if as_json:
        typer.echo(json.dumps([asdict(entry) for entry in CATALOGUE]))
        return
    for entry in CATALOGUE:
        typer.echo(f"{entry.name:18}{entry.use:16}{entry.summary}")


def check_model(
    model: Annotated[str, typer.Argument(help="A model's name, its folder, or s3://BUCKET/PATH.")],
    detector: DetectorOption = "yolo",
) -> None:
    """Run the self-test that a model must pass before it serves, and print its version."""
    require("services")
    from leftbehind.inference.stage import check_first_look, load_first_look
    from leftbehind.refine.stage import check_refiner, load_refiner
    from leftbehind.runtime.model_source import fetched_model

    with setup_errors_explained(), fetched_model(model, Path(tempfile.gettempdir())) as fetched:
        check_first_look(load_first_look(fetched))
        check_refiner(refiner := load_refiner(fetched, detector))
    typer.echo(refiner.version)
