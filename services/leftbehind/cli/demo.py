"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from leftbehind.cli.errors import CommandError
from leftbehind.cli.extras import require
from leftbehind.cli.services import interrupt_on_signals, setup_errors_explained


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the overlays go.")] = Path(
        "demo-output"
    ),
    console: Annotated[
        bool, typer.Option("--console", help="Then leave the console open, until Ctrl-C.")
    ] = False,
) -> None:
    """Start everything, send a few rides, show their alerts, and stop."""
    require("serve")
    from leftbehind.client import ServerError
    from leftbehind.demo.show import DemoError, run_demo

    interrupt_on_signals()
    with setup_errors_explained():
        try:
            run_demo(out, console)
        except (DemoError, ServerError) as error:
            raise CommandError(str(error)) from None
