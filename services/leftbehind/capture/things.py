"""Cuts one of the driver's things out of a photo, with the networks that will later look for it."""

import asyncio
from collections.abc import Iterable

from leftbehind.known_things import is_too_plain, known_thing, without_box
from leftbehind.results import outline_of, verdict_name
from leftbehind.runtime.context import Context
from leftbehind.runtime.dry_run import dry_run
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.streams import REFINE
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.analysis_pb2 import Analysis, CameraSetup, KnownThing, Zone
from leftbehind.v1.result_pb2 import VERDICT_ITEMS
from leftbehind.vision.boxes import Box


async def learn_thing(
    context: Context,
    decoding: asyncio.Semaphore,
    photo: bytes,
    without: bytes | None,
    zones: Iterable[Zone],
    box: Box | None,
) -> KnownThing:
    """`without` shows the same place with the thing not there. If there is none, one is made."""
    await admit_photo(photo, "thing's")
    try:
        if without is not None:
            result = await dry_run(
                context, without, photo, Analysis(setup=CameraSetup(zones=zones))
            )
        else:
            async with decoding:
                without, photo, analysis = await asyncio.to_thread(without_box, photo, box)
            result = await dry_run(context, without, photo, analysis, REFINE)
    except ValueError as error:
        raise RefusedError(str(error)) from None
    if result.verdict != VERDICT_ITEMS or len(result.items) > 1:
        found = f"{len(result.items)} things" if result.items else verdict_name(result.verdict)
        raise RefusedError(
            f"the photo must show one thing, lying by itself, but gave: {result.detail or found}"
        )
    async with decoding:
        thing = await asyncio.to_thread(known_thing, photo, outline_of(result.items[0]))
    if is_too_plain(thing):
        raise RefusedError(
            "the thing is too plain to be told from a passenger's: give it a patterned case or "
            "some stickers"
        )
    return thing
