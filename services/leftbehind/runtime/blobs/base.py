"""What every photo store does."""

import re
import uuid
from abc import ABC, abstractmethod

BLOB_KEY = re.compile(r"[0-9a-f]{2}/[0-9a-f]{32}")


class MissingBlobError(Exception):
    pass


def new_blob_key() -> str:
    """A key that is never used twice and holds nothing that a caller chose."""
    name = uuid.uuid4().hex
    # 256 folders keep each one small.
    return f"{name[:2]}/{name}"


class Blobs(ABC):
    # False until `check` passes, at first and after a failure.
    is_reachable = False

    @abstractmethod
    async def put(self, key: str, data: bytes) -> None:
        """Returns once the data would survive a power cut."""

    @abstractmethod
    async def get(self, key: str) -> bytes: ...

    @abstractmethod
    async def delete(self, key: str) -> None: ...

    @abstractmethod
    async def check(self) -> None:
        """Tries a store that has failed, or has not been used yet."""

    async def fullness(self) -> float:
        """1 when no more photos should be taken."""
        return 0
