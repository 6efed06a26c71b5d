"""The check that a photo passes before any API takes it."""

import asyncio

from leftbehind.runtime.errors import RefusedError, TooLargeError
from leftbehind.vision.photos import MAX_PHOTO_BYTES, PhotoError, PhotoTooLargeError, check_photo

# Two photos and their analysis.
MAX_PAIR_MESSAGE_BYTES = 2 * MAX_PHOTO_BYTES + 2**22


async def admit_photo(photo: bytes, phase: str) -> None:
    try:
        await asyncio.to_thread(check_photo, photo)
    except PhotoError as error:
        refusal = TooLargeError if isinstance(error, PhotoTooLargeError) else RefusedError
        raise refusal(f"{phase} photo: {error}") from None
