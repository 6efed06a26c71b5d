import pytest

from leftbehind.runtime.blobs.base import MissingBlobError, new_blob_key
from leftbehind.runtime.blobs.home import photos_home, settle_home
from leftbehind.runtime.blobs.stores import FolderBlobs
from leftbehind.runtime.errors import NotMineError, OutageError, SetupError
from tests.support.services import with_settings


def opened(context, store):
    return with_settings(context, photo_store=store).blobs


@pytest.mark.parametrize("store", ["folder", "redis", "s3://fleet/photos"])
async def test_every_store_keeps_a_photo_and_can_delete_it_twice(context, store, request):
    if store.startswith("s3:"):
        request.getfixturevalue("s3")
    blobs, key = opened(context, store), new_blob_key()
    await blobs.check()

    await blobs.put(key, b"photo")
    assert await opened(context, store).get(key) == b"photo"
    assert blobs.is_reachable

    await blobs.delete(key)
    await blobs.delete(key)
    with pytest.raises(MissingBlobError):
        await blobs.get(key)


async def test_a_folder_is_private_and_one_that_cannot_be_written_is_an_outage(tmp_path):
    blobs = FolderBlobs(tmp_path / "photos")
    (tmp_path / "photos" / "in-the-way").touch()

    with pytest.raises(OutageError):
        await blobs.put("in-the-way/photo", b"photo")
    assert (tmp_path / "photos").stat().st_mode & 0o077 == 0


async def test_one_photo_that_cannot_be_read_is_no_outage(tmp_path):
    blobs = FolderBlobs(tmp_path)
    (tmp_path / "loop").symlink_to("loop")

    with pytest.raises(OSError, match="fails on this photo"):
        await blobs.get("loop")
    assert blobs.is_reachable


@pytest.mark.parametrize(("bucket", "secret"), [("mistyped", None), ("fleet", "wrong")])
async def test_a_bucket_that_is_set_up_wrongly_is_an_outage_and_no_missing_photo(
    context, s3, monkeypatch, bucket, secret
):
    if secret:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    blobs = opened(context, f"s3://{bucket}")

    with pytest.raises(OutageError):
        await blobs.get(new_blob_key())
    assert not blobs.is_reachable


async def test_moving_from_redis_to_a_bucket_loses_no_photo_and_strands_none(context, s3):
    old, new = opened(context, "redis"), opened(context, "s3://fleet/moved")
    earlier, later = new_blob_key(), new_blob_key()
    await old.put(earlier, b"earlier")
    await settle_home(context.redis, "s3://fleet/moved")
    await new.put(later, b"later")

    assert await new.get(earlier) == b"earlier"
    assert s3.keys("moved") == [later]
    for call in (old.get, old.delete):
        with pytest.raises(NotMineError):
            await call(later)
    await new.delete(earlier)
    assert await old.fullness() == 0


async def test_no_other_move_is_allowed_once_there_are_rides(context):
    for store in ("folder", "redis"):
        await settle_home(context.redis, store)
    await context.redis.set("leftbehind:ride:r", b"")
    await settle_home(context.redis, "s3://a")

    for store in ("redis", "folder", "s3://b"):
        with pytest.raises(SetupError, match="of these rides is s3://a, not"):
            await settle_home(context.redis, store)
    assert await photos_home(context.redis) == "s3://a"
