"""The one rule for the ids of rides, vehicles, cameras and the driver's things."""

from leftbehind.names import ID, ID_RULE
from leftbehind.runtime.errors import RefusedError


def check_id(text: str, what: str) -> str:
    if not ID.fullmatch(text):
        raise RefusedError(f"the {what} {text[:40]!r} is not valid: {ID_RULE}")
    return text
