"""`leftbehind users`."""

import secrets
import sys
from typing import Annotated

import typer

from leftbehind.cli.tables import AsJson, Server, print_rows

users = typer.Typer(no_args_is_help=True, help="Say who may sign in to the console.")

Name = Annotated[str, typer.Argument(help="As it will stand in each case's history.")]


@users.command()
def add(
    name: Name,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
    server: Server = None,
) -> None:
    """Make an account and print its password. For a name that has one, replace the password."""
    from leftbehind.cli.connecting import connected

    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else secrets.token_hex(10)
    with connected(server) as client:
        client.set_user(name, password)
    if not password_stdin:
        typer.echo(password)


@users.command("list")
def list_users(server: Server = None, as_json: AsJson = False) -> None:
    """List the accounts."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        print_rows([{"name": name} for name in client.users()], ["name"], as_json)


@users.command()
def remove(name: Name, server: Server = None) -> None:
    """Remove an account, and sign it out everywhere."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        client.remove_user(name)
    typer.echo("removed")
