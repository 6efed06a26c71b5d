"""What the commands that call a server share: their options, and how they show its messages."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from google.protobuf.message import Message

Server = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Capture's gRPC address. The key comes from LEFTBEHIND_API_KEY.",
        show_default="LEFTBEHIND_SERVER, or 127.0.0.1:50051",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def as_dict(message: "Message") -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )


def print_rows(rows: Sequence[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps(rows))
    else:
        print_table(columns, ([row.get(column) or "" for column in columns] for row in rows))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain columns that are never cut short, so that ids can be copied and lines searched."""
    lines = [[heading.upper() for heading in headings], *([_printable(c) for c in r] for r in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _printable(cell: object) -> str:
    return "".join(c if c.isprintable() else " " for c in str(cell)) or "-"
