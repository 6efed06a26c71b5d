"""`leftbehind dead-letters`."""

from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cli.errors import UsageError
from leftbehind.cli.tables import AsJson, Server, as_dict, print_rows

if TYPE_CHECKING:
    from leftbehind.admin_client import AdminClient

dead_letters = typer.Typer(
    no_args_is_help=True, help="List, replay and drop the messages that were given up on."
)

Ids = Annotated[list[str] | None, typer.Argument(help="From `leftbehind dead-letters list`.")]
Every = Annotated[bool, typer.Option("--all", help="Every dead letter.")]


@dead_letters.command("list")
def list_letters(server: Server = None, as_json: AsJson = False) -> None:
    """List them, the oldest first."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        rows = [as_dict(letter) for letter in client.dead_letters()]
    print_rows(rows, ("id", "create_time", "stream", "ride_id", "error"), as_json)


@dead_letters.command()
def replay(ids: Ids = None, every: Every = False, server: Server = None) -> None:
    """Send them round again. A ride whose verdict changes gets a new revision."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        for letter_id in _chosen(client, ids, every):
            client.replay_dead_letter(letter_id)
            typer.echo(f"replayed {letter_id}")


@dead_letters.command()
def drop(ids: Ids = None, every: Every = False, server: Server = None) -> None:
    """Delete them."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        for letter_id in _chosen(client, ids, every):
            client.drop_dead_letter(letter_id)
            typer.echo(f"dropped {letter_id}")


def _chosen(client: "AdminClient", ids: list[str] | None, every: bool) -> list[str]:
    if bool(ids) == every:
        raise UsageError("give the ids of dead letters, or --all")
    return ids or [letter.id for letter in client.dead_letters()]
