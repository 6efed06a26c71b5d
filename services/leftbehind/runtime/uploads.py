"""The check that a photo passes before any API takes it."""

import asyncio
import hashlib

from leftbehind.runtime.errors import RefusedError, TooLargeError
from leftbehind.vision.photos import PhotoError, PhotoTooLargeError, check_photo


async def admit_photo(photo: bytes, phase: str) -> bytes:
    """Gives its SHA-256, which costs less than a second trip to a thread would."""

    def checked_digest() -> bytes:
        check_photo(photo)
        return hashlib.sha256(photo).digest()

    try:
        return await asyncio.to_thread(checked_digest)
    except PhotoError as error:
        refusal = TooLargeError if isinstance(error, PhotoTooLargeError) else RefusedError
        raise refusal(f"{phase} photo: {error}") from None
