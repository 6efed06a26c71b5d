"""`leftbehind models`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from leftbehind.models.catalogue import CATALOGUE


def models(
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the models that come with leftbehind."""
    if as_json:
        typer.echo(json.dumps([asdict(entry) for entry in CATALOGUE]))
        return
    for entry in CATALOGUE:
        typer.echo(f"{entry.name:14}{entry.use:16}{entry.summary}")
