"""Reads out what the fleet's rides can teach, with their photos."""

from collections.abc import AsyncIterator
from contextlib import suppress

from leftbehind.fleet.setup import camera_setup
from leftbehind.fleet.store import find_vehicle
from leftbehind.rides.examples import lessons
from leftbehind.rides.indexes import EXAMPLES, Span
from leftbehind.rides.store import every_ride_in
from leftbehind.runtime.blobs.base import MissingBlobError
from leftbehind.runtime.context import Context
from leftbehind.v1.example_pb2 import Example


async def examples(context: Context) -> AsyncIterator[Example]:
    # One at a time, since a ride may be erased while the caller takes the photos of others.
    async for record in every_ride_in(context.redis, EXAMPLES, Span(), at_once=1):
        vehicle = await find_vehicle(context.redis, record.opening.vehicle_id)
        for lesson in lessons(record):
            example = lesson.example
            example.zones.extend(camera_setup(vehicle, lesson.camera).zones)
            with suppress(MissingBlobError):
                example.before = await context.blobs.get(lesson.before_blob_key)
                example.after = await context.blobs.get(lesson.after_blob_key)
                yield example
