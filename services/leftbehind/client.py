"""A client for capture's gRPC API. It needs no extra, and threads can share one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, Self, TypeVar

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
_OPTIONS = (("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", 2**26))


class ServerError(Exception):
    """The server could not be reached, or refused the call."""

    def __init__(self, message: str, code: grpc.StatusCode) -> None:
        super().__init__(message)
        self.code = code


class Client:
    def __init__(self, address: str, api_key: str, timeout_seconds: float = 120) -> None:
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
        self._channel = grpc.insecure_channel(address, _OPTIONS)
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
            raise ServerError(messages.get(error.code(), details), error.code()) from None


def _check(photo: bytes, phase: str) -> None:
    """Spares the upload of a photo that the server would refuse."""
    try:
        check_photo(photo)
    except PhotoError as error:
        raise type(error)(f"{phase} photo: {error}") from None
