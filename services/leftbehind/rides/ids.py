"""The one rule for the ids of rides, vehicles and cameras."""

import re

from leftbehind.runtime.errors import RefusedError

# Each of these stands for itself in a URL's path, a file name, a header and a log line.
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:@+=-]{0,127}")


def check_id(text: str, what: str) -> str:
    if not _ID.fullmatch(text):
        raise RefusedError(
            f"the {what} {text[:40]!r} is not valid: use 1 to 128 ASCII letters, digits and "
            "._:@+=- and start with a letter or digit"
        )
    return text
