"""Reads out all that an installation holds, while it runs. Each ride is as it was at one moment."""

from collections.abc import AsyncIterator
from contextlib import suppress

from leftbehind.capture.admin.vehicles import vehicles_with_photos
from leftbehind.rides.store import erased_tags, ride_ids, ride_key
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.connection import run_script
from leftbehind.runtime.context import Context
from leftbehind.runtime.keys import Keys, is_valid
from leftbehind.runtime.packing import FORMAT_VERSION, unpack
from leftbehind.runtime.streams import (
    DEAD_LETTERS_KEY,
    LOGGED_PREFIX,
    LUA_MEMBER_PARTS,
    QUEUED_PREFIX,
    STREAM_PREFIX,
    ride_tag,
)
from leftbehind.runtime.timers import TIMERS_KEY, timer_message
from leftbehind.runtime.users import Users
from leftbehind.v1.backup_pb2 import (
    BackupEntry,
    BackupMessage,
    BackupPhoto,
    BackupRide,
    BackupTotals,
)
from leftbehind.v1.record_pb2 import RideRecord

# The record, then each message that the two indexes name: its holder, and its timer or its fields.
_SNAPSHOT = f"""#!lua flags=no-writes{LUA_MEMBER_PARTS}
local reply = {{redis.call('GET', KEYS[1])}}
local members = redis.call('SUNION', KEYS[2], KEYS[3])
table.sort(members)
for _, member in ipairs(members) do
  local holder, id = member_parts(member)
  if holder == '{TIMERS_KEY}' then
    table.insert(reply, {{holder, id}})
  else
    local entry = redis.call('XRANGE', holder, id, id)[1]
    if entry then table.insert(reply, {{holder, entry[2]}}) end
  end
end
return reply
"""


async def backup(context: Context) -> AsyncIterator[BackupEntry]:
    totals = BackupTotals()
    yield BackupEntry(format_version=FORMAT_VERSION)
    async for key in Keys(context.redis).every():
        totals.keys += is_valid(key.key)
        yield BackupEntry(key=key)
    async for user in Users(context.redis).every():
        yield BackupEntry(user=user)
    async for tag in erased_tags(context.redis):
        yield BackupEntry(erased_ride_tag=tag)
    # Ahead of the rides, which may need their zones.
    async for vehicle, photos in vehicles_with_photos(context):
        totals.vehicles += 1
        yield BackupEntry(vehicle=vehicle)
        for photo in photos:
            yield BackupEntry(photo=photo)
    async for ride_id in ride_ids(context.redis):
        ride, photos = await _ride_with_photos(context, ride_id)
        if ride is not None:
            totals.rides += 1
            totals.photos += len(photos)
            totals.lost_photos += len(unpack(RideRecord, ride.record).blob_keys) - len(photos)
            yield BackupEntry(ride=ride)
            for photo in photos:
                yield BackupEntry(photo=photo)
    yield BackupEntry(totals=totals)


async def _ride_with_photos(
    context: Context, ride_id: str
) -> tuple[BackupRide | None, list[BackupPhoto]]:
    ride = await _snapshot(context, ride_id)
    while ride is not None:
        photos, keys = [], unpack(RideRecord, ride.record).blob_keys
        for key in keys:
            with suppress(MissingBlobError, OSError):
                photos.append(BackupPhoto(blob_key=key, data=await context.blobs.get(key)))
        # A photo may be gone because the ride has just been decided, or erased.
        newer = ride if len(photos) == len(keys) else await _snapshot(context, ride_id)
        if newer is not None and newer.record == ride.record:
            ride.photo_count = len(photos)
            return ride, photos
        ride = newer
    return None, []


async def _snapshot(context: Context, ride_id: str) -> BackupRide | None:
    tag = ride_tag(ride_id)
    keys = [ride_key(ride_id), QUEUED_PREFIX + tag, LOGGED_PREFIX + tag]
    record, *held = await run_script(context.redis, _SNAPSHOT, keys)
    if record is None:
        return None
    return BackupRide(record=record, messages=[_message(*each) for each in held])


def _message(holder: bytes, content: bytes | list[bytes]) -> BackupMessage:
    if isinstance(content, bytes):
        stream_key, body = timer_message(content)
        return BackupMessage(stream=stream_key.removeprefix(STREAM_PREFIX), body=body)
    fields = dict(zip(content[::2], content[1::2], strict=True))
    if holder.decode() == DEAD_LETTERS_KEY:
        stream, error = fields[b"stream"].decode(), fields[b"error"].decode()
        return BackupMessage(stream=stream, body=fields[b"body"], error=error)
    return BackupMessage(stream=holder.decode().removeprefix(STREAM_PREFIX), body=fields[b"body"])
