"""A client for capture's gRPC API. It needs no extra, and threads can share one."""

import re
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import grpc

from leftbehind.v1 import capture_pb2 as api
from leftbehind.v1.capture_pb2_grpc import CaptureServiceStub
from leftbehind.v1.result_pb2 import PairResult
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening, RideResult
from leftbehind.vision.photos import PhotoError, check_photo

_Request = TypeVar("_Request")
_Response = TypeVar("_Response")

_PHASES = {"before": PHASE_BEFORE, "after": PHASE_AFTER}
# gRPC would look any other text up in DNS, a whole URL included.
_ADDRESS = re.compile(r"(dns:/+)?[^/\s]+:\d+|unix:.+")
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 2**26),
    # The default grows to two minutes, for which a server that is back would go unnoticed.
    ("grpc.max_reconnect_backoff_ms", 2000),
)


class ServerError(Exception):
    """The server could not be reached, or refused the call."""

    def __init__(
        self, message: str, code: grpc.StatusCode, retry_seconds: float | None = None
    ) -> None:
        super().__init__(message)
        self.code = code
        # Set where the server says that the same call may succeed after this long.
        self.retry_seconds = retry_seconds


@dataclass(frozen=True)
class Tls:
    """PEM files. Without a CA, the public ones are trusted. The other two are for mutual TLS."""

    ca_file: Path | str | None = None
    cert_file: Path | str | None = None
    key_file: Path | str | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        files = (self.ca_file, self.key_file, self.cert_file)
        try:
            # gRPC says nothing of a bad file until it fails to connect, or else aborts.
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file or self.key_file:
                context.load_cert_chain(self.cert_file or "", self.key_file or "", password=b"")
            contents = [Path(file).read_bytes() if file else None for file in files]
        except OSError as error:
            message = (
                f"cannot use {', '.join(str(file) for file in files if file)} for TLS: {error}"
            )
            raise ServerError(message, grpc.StatusCode.INVALID_ARGUMENT) from None
        return grpc.ssl_channel_credentials(*contents)


class Client:
    def __init__(
        self, address: str, api_key: str, timeout_seconds: float = 120, tls: Tls | None = None
    ) -> None:
        """`address` is capture's HOST:PORT."""
        if not _ADDRESS.fullmatch(address):
            message = "the server's address must be HOST:PORT, such as 127.0.0.1:50051"
            raise ServerError(message, grpc.StatusCode.INVALID_ARGUMENT)
        api_key = api_key.strip()
        if not (api_key.isascii() and api_key.isprintable()):
            message = "the API key has characters that no key has"
            raise ServerError(message, grpc.StatusCode.UNAUTHENTICATED)
        self._address = address
        self._timeout = timeout_seconds
        self._key = (("authorization", f"Bearer {api_key}"),)
        if tls is None:
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        else:
            self._channel = grpc.secure_channel(address, tls.credentials(), _OPTIONS)
        self._stub = CaptureServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def compare(self, before: bytes, after: bytes) -> PairResult:
        """A dry run through all six services. Raises PhotoError for a photo that is refused."""
        _check(before, "before")
        _check(after, "after")
        try:
            request = api.CompareRequest(before=before, after=after)
            return self._call(self._stub.Compare, request).result
        except ServerError as error:
            if error.code == grpc.StatusCode.INVALID_ARGUMENT:
                raise PhotoError(str(error)) from None
            raise

    def open_ride(
        self,
        ride_id: str,
        vehicle_id: str,
        cameras: Sequence[str],
        contact: str | Mapping[str, str] | None = None,
        deadline_seconds: float | None = None,
    ) -> RideResult:
        opening = Opening(vehicle_id=vehicle_id, cameras=cameras, deadline_seconds=deadline_seconds)
        if isinstance(contact, str):
            opening.contact.string_value = contact
        elif contact:
            opening.contact.struct_value.update(contact)
        request = api.OpenRideRequest(ride_id=ride_id, opening=opening)
        return self._call(self._stub.OpenRide, request).result

    def add_photo(
        self,
        ride_id: str,
        camera: str,
        phase: Literal["before", "after"],
        photo: bytes,
        take: int = 1,
    ) -> RideResult:
        _check(photo, phase)
        request = api.AddPhotoRequest(
            ride_id=ride_id, camera=camera, phase=_PHASES[phase], photo=photo, take=take
        )
        return self._call(self._stub.AddPhoto, request).result

    def get_ride(self, ride_id: str) -> RideResult:
        return self._call(self._stub.GetRide, api.GetRideRequest(ride_id=ride_id)).result

    def item_picture(self, ride_id: str, item_index: int, revision: int | None = None) -> bytes:
        """A JPEG of one of the ride's items."""
        request = api.GetItemPictureRequest(
            ride_id=ride_id, item_index=item_index, revision=revision
        )
        return self._call(self._stub.GetItemPicture, request).jpeg

    def erase_ride(self, ride_id: str) -> None:
        """Deletes all that is held of the ride. Its id cannot be used again."""
        self._call(self._stub.EraseRide, api.EraseRideRequest(ride_id=ride_id))

    def watch(self, cursor: str = "") -> Iterator[tuple[RideResult, str]]:
        """Every verdict after the cursor, each with its own. Empty means from this call on."""
        call = self._stub.WatchRides(api.WatchRidesRequest(cursor=cursor), metadata=self._key)
        # The server sends this once it has fixed where the watch starts.
        call.initial_metadata()

        def results() -> Iterator[tuple[RideResult, str]]:
            try:
                with self._explained():
                    yield from ((response.result, response.cursor) for response in call)
            finally:
                call.cancel()

        return results()

    def _call(
        self, method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]", request: _Request
    ) -> _Response:
        with self._explained():
            return method(request, timeout=self._timeout, metadata=self._key)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            server, details = f"the server at {self._address}", error.details() or ""
            if "http1.x server" in details:
                details = "that is an HTTP port, and the client needs the gRPC one"
            messages = {
                grpc.StatusCode.UNAVAILABLE: f"{server} is unreachable or not ready: {details}",
                grpc.StatusCode.UNAUTHENTICATED: f"{server} refused the API key",
                grpc.StatusCode.UNIMPLEMENTED: f"{server} is not leftbehind's capture service",
                grpc.StatusCode.DEADLINE_EXCEEDED: (
                    f"{server} gave no answer in {self._timeout:g} seconds"
                ),
            }
            hints: Any = error.trailing_metadata()
            hint = dict(hints or ()).get("retry-after")
            message = messages.get(error.code(), details)
            raise ServerError(message, error.code(), float(hint) if hint else None) from None


def _check(photo: bytes, phase: str) -> None:
    """Spares the upload of a photo that the server would refuse."""
    try:
        check_photo(photo)
    except PhotoError as error:
        raise type(error)(f"{phase} photo: {error}") from None
