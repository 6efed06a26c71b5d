import pytest

from leftbehind.runtime.blobs.base import MissingBlobError, new_blob_key
from leftbehind.runtime.blobs.stores import FolderBlobs
from leftbehind.runtime.errors import OutageError


async def test_a_blob_is_private_and_can_be_deleted_twice(tmp_path):
    blobs, key = FolderBlobs(tmp_path / "photos"), new_blob_key()

    await blobs.put(key, b"photo")
    assert await blobs.get(key) == b"photo"
    assert (tmp_path / "photos").stat().st_mode & 0o077 == 0

    await blobs.delete(key)
    await blobs.delete(key)
    with pytest.raises(MissingBlobError):
        await blobs.get(key)


async def test_a_store_that_cannot_be_written_is_an_outage(tmp_path):
    blobs = FolderBlobs(tmp_path)
    (tmp_path / "in-the-way").touch()

    with pytest.raises(OutageError):
        await blobs.put("in-the-way/photo", b"photo")
