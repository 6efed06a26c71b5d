"""How a message or a record is stored: one byte of format version, then protobuf."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from leftbehind.runtime.errors import NotMineError

# Adding a protobuf field needs no new version. Raise it when old code would misread new data.
FORMAT_VERSION = 1

M = TypeVar("M", bound=Message)


class NewerFormatError(NotMineError):
    """Written by a newer release. It is left for a process that understands it."""


def pack(message: Message) -> bytes:
    # Deterministic, because a timer is known by its bytes.
    return bytes([FORMAT_VERSION]) + message.SerializeToString(deterministic=True)


def unpack(message_type: type[M], packed: bytes) -> M:
    if not packed:
        raise DecodeError("the data is empty")
    if packed[0] > FORMAT_VERSION:
        raise NewerFormatError(f"format {packed[0]} is newer than this release's {FORMAT_VERSION}")
    return message_type.FromString(packed[1:])
