"""The `leftbehind` program: its list of commands, and how it reports a failure."""

import sys
from typing import Annotated

import typer

from leftbehind.allocator import reuse_freed_memory
from leftbehind.cli.admin import backup, erase, restore, status
from leftbehind.cli.alerts import alerts
from leftbehind.cli.bench import bench
from leftbehind.cli.camera import camera
from leftbehind.cli.compare import compare
from leftbehind.cli.dead_letters import dead_letters
from leftbehind.cli.demo import demo
from leftbehind.cli.errors import CommandError
from leftbehind.cli.evaluate import evaluate
from leftbehind.cli.export import export
from leftbehind.cli.keys import keys
from leftbehind.cli.learn import examples, learn
from leftbehind.cli.models import check_model, models
from leftbehind.cli.segment import segment
from leftbehind.cli.services import serve, up
from leftbehind.cli.train import train
from leftbehind.cli.users import users
from leftbehind.cli.watch import watch

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(compare)
app.command()(demo)
app.command()(up)
app.command()(serve)
app.command()(watch)
app.add_typer(camera, name="camera")
app.command()(status)
app.add_typer(keys, name="keys")
app.add_typer(users, name="users")
app.add_typer(alerts, name="alerts")
app.add_typer(dead_letters, name="dead-letters")
app.command()(erase)
app.command()(backup)
app.command()(restore)
app.command()(models)
app.command()(check_model)
app.command()(train)
app.command("eval")(evaluate)
app.command()(segment)
app.command()(export)
app.command()(bench)
app.command()(examples)
app.command()(learn)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"leftbehind {version('leftbehind')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find what a passenger left in a taxi, from photos taken before and after the ride."""


def main() -> None:
    reuse_freed_memory()
    try:
        app(prog_name="leftbehind")
    except CommandError as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(error.exit_code)
