"""The pictures that may be shown of a ride."""

from contextlib import suppress

from leftbehind.results import box_of
from leftbehind.rides.policy import photos_of_people
from leftbehind.runtime.blobs.base import Blobs, MissingBlobError
from leftbehind.v1.case_pb2 import CaseItem
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_OCCUPIED

# An "item" that fills more of the photo than this is a picture of the cabin.
MOST_SHARE_FOR_PASSENGER = 0.4


def may_show(record: RideRecord, blob_key: str) -> bool:
    """Not before the verdict, and never a photo that is known to show a person."""
    is_unchecked = any(
        view.after.blob_key == blob_key and view.pair_time and not view.HasField("result")
        for view in record.views.values()
        if record.result.verdict == VERDICT_OCCUPIED
    )
    is_held = record.HasField("result") and blob_key in record.blob_keys
    return is_held and not is_unchecked and blob_key not in photos_of_people(record)


def has_picture(record: RideRecord, item: CaseItem) -> bool:
    return bool(item.seen.outline) and may_show(record, item.after_blob_key)


def has_passengers_picture(record: RideRecord, item: CaseItem) -> bool:
    is_small = box_of(item.seen).area <= MOST_SHARE_FOR_PASSENGER * item.width * item.height
    return is_small and has_picture(record, item)


async def shown_photo(blobs: Blobs, record: RideRecord, blob_key: str) -> bytes | None:
    with suppress(MissingBlobError):
        return await blobs.get(blob_key) if may_show(record, blob_key) else None
    return None
