"""`leftbehind keys`."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leftbehind.cli.tables import AsJson, Server, as_dict, print_rows

if TYPE_CHECKING:
    from leftbehind.v1.key_pb2 import Key

keys = typer.Typer(no_args_is_help=True, help="Make, list, rotate and revoke API keys.")

KeyId = Annotated[str, typer.Argument(metavar="ID", help="From `leftbehind keys list`.")]


class RoleName(StrEnum):
    ADMIN = "admin"
    FLEET = "fleet"
    VEHICLE = "vehicle"
    MONITOR = "monitor"


@keys.command()
def create(
    role: Annotated[RoleName, typer.Argument(case_sensitive=False, help="What the key may do.")],
    vehicle: Annotated[str, typer.Option(metavar="ID", help="For a vehicle key: whose.")] = "",
    note: Annotated[str, typer.Option(help="Shown in the list of keys.")] = "",
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it. It is never shown again."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        _print_new(*client.create_key(role, vehicle, note), as_json)


@keys.command("list")
def list_keys(server: Server = None, as_json: AsJson = False) -> None:
    """List the keys that were made here. Those from the settings are not among them."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        listed = sorted(client.keys(), key=lambda key: key.create_time.ToMicroseconds())
    columns = ("id", "role", "vehicle_id", "create_time", "expire_time", "note")
    print_rows([_row(key) for key in listed], columns, as_json)


@keys.command()
def rotate(
    key_id: KeyId,
    overlap_hours: Annotated[
        float, typer.Option(help="How long the old key goes on working.")
    ] = 24,
    server: Server = None,
    as_json: AsJson = False,
) -> None:
    """Make a key's successor and print it."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        _print_new(*client.rotate_key(key_id, 3600 * overlap_hours), as_json)


@keys.command()
def revoke(key_id: KeyId, server: Server = None) -> None:
    """Stop a key from working, everywhere and at once."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        client.revoke_key(key_id)
    typer.echo(f"revoked {key_id}")


def _row(key: "Key") -> dict[str, Any]:
    row = as_dict(key)
    return row | {"role": str(row["role"]).removeprefix("ROLE_").lower()}


def _print_new(key: "Key", secret: str, as_json: bool) -> None:
    typer.echo(json.dumps(_row(key) | {"secret": secret}) if as_json else secret)
