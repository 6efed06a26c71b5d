"""Where photos are kept. Messages and records carry only their keys."""

import asyncio
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore

from leftbehind.runtime.errors import OutageError


class MissingBlobError(Exception):
    pass


def new_blob_key() -> str:
    """A key that is never used twice and holds nothing that a caller chose."""
    name = uuid.uuid4().hex
    # 256 folders keep each one small.
    return f"{name[:2]}/{name}"


class Blobs:
    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        self._store = LocalStore(folder)

    async def put(self, key: str, data: bytes) -> None:
        """Returns once the data would survive a power cut."""
        with _outage_on_failure():
            await asyncio.to_thread(self._put_durably, key, data)

    async def get(self, key: str) -> bytes:
        with _outage_on_failure():
            try:
                found = await self._store.get_async(key)
                return bytes(await found.bytes_async())
            except FileNotFoundError:
                raise MissingBlobError(key) from None

    async def delete(self, key: str) -> None:
        with _outage_on_failure(), suppress(FileNotFoundError):
            await self._store.delete_async(key)

    def _put_durably(self, key: str, data: bytes) -> None:
        self._store.put(key, data, use_multipart=False)
        # obstore renames the file into place, but leaves it in the page cache.
        file = self._folder / key
        for path in (file, file.parent, self._folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


@contextmanager
def _outage_on_failure() -> Iterator[None]:
    try:
        yield
    except (OSError, BaseError) as error:
        raise OutageError(f"the photo store failed: {str(error).splitlines()[0]}") from error
