"""`leftbehind status`, `erase`, `backup` and `restore`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.tables import AsJson, Server, as_dict, print_table

if TYPE_CHECKING:
    from leftbehind.v1.backup_pb2 import BackupTotals
    from leftbehind.v1.status_pb2 import Status


def status(server: Server = None, as_json: AsJson = False) -> None:
    """Show the services, their queues and what needs attention. Exits with 1 if anything does."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        state = client.status()
    if as_json:
        typer.echo(json.dumps(as_dict(state)))
    else:
        if state.HasField("fullness"):
            _print_status(state)
        typer.echo("\n".join(f"problem: {each}" for each in state.problems) or "all is well")
    raise typer.Exit(1 if state.problems else 0)


def _print_status(state: "Status") -> None:
    print_table(
        ("service", "ready", "release", "model", "host"),
        (
            (p.service, "yes" if p.ready else "no", p.release, p.model, p.host)
            for p in state.processes
        ),
    )
    typer.echo()
    print_table(
        ("stream", "messages", "oldest"),
        (
            (
                queue.stream,
                queue.messages,
                f"{queue.oldest_seconds:.1f} s" if queue.messages else "",
            )
            for queue in state.queues
        ),
    )
    full = state.fullness
    typer.echo(
        f"\nfullness: backlog {full.backlog:.0%}, memory {full.memory:.0%}, "
        f"photos {full.photos:.0%}\ndead letters: {state.dead_letters}\n"
        f"faulty cameras: {state.faulty_cameras}"
    )


def erase(
    rides: Annotated[list[str], typer.Argument(help="The ids of the rides.")],
    server: Server = None,
) -> None:
    """Erase rides for good, with their photos, queued alerts and dead letters."""
    from leftbehind.cli.connecting import connected

    with connected(server) as client:
        for ride_id in rides:
            client.erase_ride(ride_id)
            typer.echo(f"erased {ride_id}")


def backup(
    file: Annotated[Path, typer.Argument(help="Where the backup goes.")], server: Server = None
) -> None:
    """Save the rides, photos, vehicles, keys, users and unsent alerts of a running server."""
    from leftbehind.backup_file import write_backup
    from leftbehind.cli.connecting import connected

    if file.exists() and not file.is_file():
        raise UsageError(f"{file} is not a plain file")
    with _file_errors_explained(file), connected(server) as client:
        totals = write_backup(file, client.backup())
    typer.echo(f"saved {_counts(totals)} in {file}")
    if totals.lost_photos:
        raise CommandError(f"{totals.lost_photos} more photos are missing or cannot be read")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")], server: Server = None
) -> None:
    """Add what a running installation lacks from a backup. It is safe to repeat."""
    from leftbehind.backup_file import check_backup, read_backup
    from leftbehind.cli.connecting import connected

    with _file_errors_explained(file), connected(server) as client:
        held = check_backup(file)
        typer.echo(f"added {_counts(client.restore(read_backup(file)))}, of {_counts(held)}")


def _counts(totals: "BackupTotals") -> str:
    kinds = ("rides", "photos", "vehicles", "keys")
    return "{}, {}, {} and {}".format(*(f"{getattr(totals, kind)} {kind}" for kind in kinds))


@contextmanager
def _file_errors_explained(file: Path) -> Iterator[None]:
    from leftbehind.backup_file import BackupError

    try:
        yield
    except BackupError as error:
        raise UsageError(error) from None
    except OSError as error:
        raise UsageError(f"cannot use {file}: {error.strerror}") from None
