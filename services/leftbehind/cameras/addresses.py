"""A camera's address. Any part of it but the host can hold a password, so no message quotes it."""

from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

SCHEMES = ("rtsp", "rtsps", "http", "https")
MAX_URL_CHARACTERS = 2000

# A URL, or the path of a USB camera or a video file.
Source = str | Path


class CameraError(Exception):
    """A camera cannot be read. The message holds no password."""


def checked_url(text: str) -> str:
    """The URL in the form that the readers expect."""
    text = text.strip()
    if len(text) > MAX_URL_CHARACTERS or not text.isprintable():
        raise CameraError(f"a camera's url is one line of at most {MAX_URL_CHARACTERS} characters")
    if text.partition("://")[0].lower() not in SCHEMES:
        raise CameraError("a camera's url starts with rtsp://, rtsps://, http:// or https://")
    try:
        parts = urlsplit(text)
        # With a raw / ? or # in it, the start of a password would be taken for the host.
        is_clear = parts.hostname and parts.port != 0 and "@" not in "".join(parts[2:])
    except ValueError:
        is_clear = False
    if not is_clear or parts.fragment:
        raise CameraError(
            "a camera's url is SCHEME://[USER:PASSWORD@]HOST[:PORT]/PATH, with / ? # [ ] in the "
            "password, and @ # in the path, percent-encoded: write # as %23"
        )
    return with_login(parts.geturl(), *login_of(text))


def login_of(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return unquote(parts.username or ""), unquote(parts.password or "")


def with_login(url: str, user: str = "", password: str = "") -> str:
    parts = urlsplit(url)
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    return parts._replace(netloc=login + parts.netloc.rpartition("@")[2]).geturl()


def shown(source: Source) -> str:
    if isinstance(source, Path):
        return str(source)
    return "{0.scheme}://{0.netloc}".format(urlsplit(with_login(source)))
