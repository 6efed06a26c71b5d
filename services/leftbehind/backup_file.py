"""A backup on disk: gzip, for its checksum, around length-prefixed BackupEntry messages."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from leftbehind.v1.backup_pb2 import BackupEntry, BackupTotals

_MAGIC = b"leftbehind backup\n"


class BackupError(Exception):
    pass


def write_backup(path: Path, entries: Iterable[BackupEntry]) -> BackupTotals:
    """The file appears only once it is whole, and only its owner can read it."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}-", dir=path.parent) as folder:
        draft, entry = Path(folder, "draft"), BackupEntry()
        draft.touch(0o600)
        with draft.open("wb") as file:
            # Nearly all of it is photos, which do not shrink.
            packed: Any = gzip.GzipFile("", "wb", compresslevel=0, fileobj=file)
            with packed:
                packed.write(_MAGIC)
                for entry in entries:
                    serialize_length_prefixed(entry, packed)
            file.flush()
            os.fsync(file.fileno())
        totals = _totals_in(entry, "the server's backup")
        draft.replace(path)
    return totals


def read_backup(path: Path) -> Iterator[BackupEntry]:
    packed: Any
    try:
        with gzip.open(path) as packed:
            if packed.read(len(_MAGIC)) != _MAGIC:
                raise BackupError(f"{path} is not a backup of leftbehind")
            while (entry := parse_length_prefixed(BackupEntry, packed)) is not None:
                yield entry
    except (gzip.BadGzipFile, zlib.error, EOFError, DecodeError, ValueError, MemoryError) as error:
        raise BackupError(f"{path} is damaged, or is not a backup: {error}") from None


def check_backup(path: Path) -> BackupTotals:
    """Reads all of it, since the checksum comes last."""
    last = BackupEntry()
    for entry in read_backup(path):
        last = entry
    return _totals_in(last, str(path))


def _totals_in(last: BackupEntry, name: str) -> BackupTotals:
    if not last.HasField("totals"):
        raise BackupError(f"{name} is cut short")
    return last.totals
