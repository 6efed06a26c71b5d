"""Photos in a folder or a bucket, through obstore, and the choice among all three stores."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store
from redis.asyncio import Redis

from leftbehind.runtime.blobs.base import BLOB_KEY, Blobs, MissingBlobError, new_blob_key
from leftbehind.runtime.blobs.in_redis import RedisBlobs
from leftbehind.runtime.buckets import first_line, open_bucket
from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.settings import Settings

T = TypeVar("T")

# A disk counts as full with this much left, which Redis may need for its own files.
_DISK_RESERVE_BYTES = 200 * 2**20


def open_blobs(settings: Settings, redis: Redis) -> Blobs:
    if settings.photo_store == "folder":
        return FolderBlobs(settings.data_dir / "photos")
    in_redis = RedisBlobs(redis, settings.photo_budget_mb * 2**20, settings.confirming_replicas)
    if settings.photo_store == "redis":
        return in_redis
    return BucketBlobs(open_bucket(settings.photo_store), in_redis)


class StoreBlobs(Blobs):
    def __init__(self, store: LocalStore | S3Store) -> None:
        self._store = store
        self._probe_key = new_blob_key()
        self._probing = asyncio.Lock()

    async def check(self) -> None:
        async with self._probing:
            if not self.is_reachable:
                await self.put(self._probe_key, b"")
                with self._outage_on_failure():
                    await self._store.get_async(self._probe_key)
                    await self._delete(self._probe_key)
                self.is_reachable = True

    async def put(self, key: str, data: bytes) -> None:
        with self._outage_on_failure():
            await self._store.put_async(key, data, use_multipart=False)

    async def get(self, key: str) -> bytes:
        return await self._blaming_fairly(self._get, key)

    async def delete(self, key: str) -> None:
        await self._blaming_fairly(self._delete, key)

    async def _blaming_fairly(self, act: Callable[[str], Awaitable[T]], key: str) -> T:
        """If the store works and one photo still fails, waiting for it would hold up the rest."""
        with suppress(OutageError), self._outage_on_failure():
            return await act(key)
        if self._probing.locked():
            raise OutageError("the photo store failed")
        await self.check()
        try:
            return await act(key)
        except (OSError, BaseError) as error:
            raise OSError(f"the store fails on this photo: {first_line(error)}") from None

    async def _get(self, key: str) -> bytes:
        try:
            found = await self._store.get_async(key)
            return bytes(await found.bytes_async())
        except FileNotFoundError as error:
            # A mistyped bucket must hold rides up, not settle them all as missing.
            if "NoSuchBucket" in str(error):
                raise
            raise MissingBlobError(key) from None

    async def _delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            await self._store.delete_async(key)

    @contextmanager
    def _outage_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, BaseError) as error:
            self.is_reachable = False
            raise OutageError(f"the photo store failed: {first_line(error)}") from error


class FolderBlobs(StoreBlobs):
    def __init__(self, folder: Path) -> None:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        super().__init__(LocalStore(folder))
        self._folder = folder
        self._durable_subfolders: set[Path] = set()

    async def put(self, key: str, data: bytes) -> None:
        with self._outage_on_failure():
            await asyncio.to_thread(self._put_durably, key, data)

    async def fullness(self) -> float:
        with self._outage_on_failure():
            return _DISK_RESERVE_BYTES / max(1, shutil.disk_usage(self._folder).free)

    async def _get(self, key: str) -> bytes:
        # obstore would pass it between four threads, which costs more than the reading.
        if not BLOB_KEY.fullmatch(key):
            # It keeps any key within the folder.
            return await super()._get(key)
        try:
            return await asyncio.to_thread((self._folder / key).read_bytes)
        except FileNotFoundError:
            raise MissingBlobError(key) from None

    def _put_durably(self, key: str, data: bytes) -> None:
        file = self._folder / key
        is_known = file.parent in self._durable_subfolders and file.parent.exists()
        self._store.put(key, data, use_multipart=False)
        # obstore renames the file into place, but leaves it in the page cache.
        for path in (file, file.parent) if is_known else (file, file.parent, self._folder):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        self._durable_subfolders.add(file.parent)


class BucketBlobs(StoreBlobs):
    """A fleet that outgrows Redis can move here in one rolling upgrade, and keeps its photos."""

    def __init__(self, bucket: S3Store, earlier: RedisBlobs) -> None:
        super().__init__(bucket)
        self._earlier = earlier

    async def get(self, key: str) -> bytes:
        try:
            return await super().get(key)
        except MissingBlobError:
            if (data := await self._earlier.find(key)) is None:
                raise
            return data

    async def delete(self, key: str) -> None:
        await self._earlier.remove(key)
        await super().delete(key)
