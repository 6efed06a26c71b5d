"""Reads a camera's HTTP address: a snapshot again and again, or a stream of JPEGs."""

import ssl
import time
from collections.abc import Generator, Iterator
from functools import cache

import httpx

from leftbehind.cameras.addresses import CameraError, login_of, with_login
from leftbehind.cameras.frames import Frame, Snapshot
from leftbehind.cameras.video import SILENCE_SECONDS
from leftbehind.vision.photos import MAX_PHOTO_BYTES, PhotoError

_PAUSE_SECONDS = 0.25
_PICTURE_SECONDS = 2 * SILENCE_SECONDS


class _AsAsked(httpx.Auth):
    """Basic or digest. A camera that wants digest is never sent the password itself."""

    def __init__(self, user: str, password: str) -> None:
        self._login = user, password
        self._chosen: httpx.Auth | None = None

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if self._chosen is None:
            response = yield request
            offers = response.headers.get("www-authenticate", "").lower()
            if response.status_code != 401 or not any(self._login):
                return
            kind = httpx.DigestAuth if "digest" in offers else httpx.BasicAuth
            self._chosen = kind(*self._login)
        yield from self._chosen.auth_flow(request)


def web_frames(url: str) -> Generator[Frame, None, None]:
    # With a transport of its own, httpx ignores proxy variables. It follows no redirect either.
    transport = httpx.HTTPTransport(verify=_trusted())
    auth, headers = _AsAsked(*login_of(url)), {"cache-control": "no-cache"}
    try:
        with httpx.Client(
            transport=transport, auth=auth, headers=headers, timeout=SILENCE_SECONDS
        ) as client:
            while True:
                asked_time = time.monotonic()
                with client.stream("GET", with_login(url)) as response:
                    _check(response)
                    yield from map(Snapshot.of, _pictures(response))
                time.sleep(max(0, asked_time + _PAUSE_SECONDS - time.monotonic()))
    except httpx.TimeoutException:
        raise CameraError(f"it sent nothing for {SILENCE_SECONDS} seconds") from None
    except httpx.ConnectError as error:
        raise CameraError(f"cannot connect: {error}") from None
    except (httpx.HTTPError, httpx.InvalidURL, NotImplementedError, KeyError) as error:
        # The last two are how httpx meets a kind of digest that it lacks.
        raise CameraError(f"its answer cannot be read ({type(error).__name__})") from None
    except PhotoError as error:
        raise CameraError(f"it sent no usable picture: {error}") from None


@cache
def _trusted() -> ssl.SSLContext:
    return ssl.create_default_context()


def _check(response: httpx.Response) -> None:
    if response.status_code == 401:
        raise CameraError("it refused the user name or password")
    if response.status_code != 200:
        raise CameraError(f"it answered with HTTP status {response.status_code}")


def _pictures(response: httpx.Response) -> Iterator[bytes]:
    """The body or, of a multipart stream, each part but those that have piled up."""
    _, _, boundary = response.headers.get("content-type", "").partition("boundary=")
    # Cameras disagree on whether the header's boundary includes the dashes.
    divider = b"--" + boundary.partition(";")[0].strip(' "-').encode()
    held, due_time = bytearray(), time.monotonic() + _PICTURE_SECONDS
    for chunk in response.iter_bytes():
        searched = max(0, len(held) - len(divider))
        held += chunk
        if boundary and held.find(divider, searched) >= 0:
            *parts, held = held.split(divider)
            if picture := parts[-1].partition(b"\r\n\r\n")[2].rstrip(b"-\r\n"):
                yield bytes(picture)
                due_time = time.monotonic() + _PICTURE_SECONDS
        if len(held) > MAX_PHOTO_BYTES or time.monotonic() > due_time:
            raise CameraError("it sent data without end, and no picture")
    if not boundary:
        yield bytes(held)
    elif time.monotonic() < due_time:
        raise CameraError("its stream ended")
