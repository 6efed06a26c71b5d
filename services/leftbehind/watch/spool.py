"""Keeps a vehicle's steps on disk until the server has them, in one SQLite file."""

import fcntl
import json
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leftbehind.cameras.trigger import Step
from leftbehind.v1.vehicle_pb2 import Vehicle

FORMAT_VERSION = 1
_SETUP = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, ride_id TEXT, number INTEGER, cameras TEXT, take INTEGER,
    is_sent INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS photos (step INTEGER, camera TEXT, data BLOB, UNIQUE (step, camera));
CREATE TABLE IF NOT EXISTS vehicle (id INTEGER PRIMARY KEY CHECK (id = 1), message BLOB);
PRAGMA user_version = {FORMAT_VERSION};
"""
_STEP = "SELECT id, ride_id, number, cameras, take FROM steps"


class SpoolError(Exception):
    pass


class _DamagedError(SpoolError):
    pass


class Spool:
    """Threads can share one. The latest step stays once it is sent, to say where things stand."""

    def __init__(self, file: Path, say: Callable[[str], None]) -> None:
        self._file = file
        self._lock = threading.Lock()
        try:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            file.touch(0o600)
            self._claim = file.with_suffix(".lock").open("w")
            fcntl.flock(self._claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SpoolError(f"another `leftbehind watch` is using {file}") from None
        except OSError as error:
            raise SpoolError(f"cannot use {file}: {error.strerror}") from None
        try:
            self._open()
        except _DamagedError:
            # A car that nobody tends must go on watching.
            self._connection.close()
            aside = file.replace(file.with_suffix(f".damaged-{secrets.token_hex(3)}"))
            say(f"the spool is damaged, and has been moved to {aside}")
            file.touch(0o600)
            self._open()

    def _open(self) -> None:
        self._connection = sqlite3.connect(self._file, check_same_thread=False)
        with self._transaction() as database:
            if database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
                raise _DamagedError(f"{self._file} is damaged")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise SpoolError(f"{self._file} was written by a newer release")
            # A car's power is cut without warning, and a photo that was sent must leave no trace.
            database.executescript(
                "PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;" + _SETUP
            )

    def close(self) -> None:
        with self._lock:
            self._connection.close()
        self._claim.close()

    def add(self, step: Step) -> None:
        with self._transaction() as database:
            row = database.execute(
                "INSERT INTO steps (ride_id, number, cameras, take) VALUES (?, ?, ?, ?)",
                (step.ride_id, step.number, json.dumps(step.cameras), step.take),
            ).lastrowid
            photos = [(row, camera, data) for camera, data in step.photos.items()]
            database.executemany("INSERT INTO photos VALUES (?, ?, ?)", photos)

    def latest(self) -> Step | None:
        found = self._first(f"{_STEP} ORDER BY id DESC")
        return found and found[1]

    def oldest_unsent(self) -> tuple[int, Step] | None:
        return self._first(f"{_STEP} WHERE NOT is_sent ORDER BY id")

    def mark_sent(self, row: int) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM photos WHERE step = ?", (row,))
            database.execute("DELETE FROM steps WHERE is_sent")
            database.execute("UPDATE steps SET is_sent = 1 WHERE id = ?", (row,))

    def vehicle(self) -> Vehicle:
        """What the server last said of the vehicle, for a start that is offline."""
        with self._transaction() as database:
            row = database.execute("SELECT message FROM vehicle").fetchone()
        return Vehicle.FromString(row[0] if row else b"")

    def keep_vehicle(self, vehicle: Vehicle) -> None:
        with self._transaction() as database:
            database.execute("REPLACE INTO vehicle VALUES (1, ?)", (vehicle.SerializeToString(),))

    def _first(self, query: str) -> tuple[int, Step] | None:
        with self._transaction() as database:
            if (found := database.execute(f"{query} LIMIT 1").fetchone()) is None:
                return None
            row, ride_id, number, cameras, take = found
            photos = database.execute("SELECT camera, data FROM photos WHERE step = ?", (row,))
            return row, Step(ride_id, number, tuple(json.loads(cameras)), take, dict(photos))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.Error as error:
            # Its subclasses are for a full disk, a lock and the like.
            kind = _DamagedError if type(error) is sqlite3.DatabaseError else SpoolError
            raise kind(f"cannot use {self._file}: {error}") from None
