"""Each call of the API, written once. The two clients differ only in how they wait for it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, Literal, TypeVar, get_args

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from leftbehind.client.errors import ServerError
from leftbehind.v1 import capture_pb2 as rides
from leftbehind.v1 import vehicle_pb2 as vehicles
from leftbehind.v1.result_pb2 import Box, PairResult
from leftbehind.v1.ride_pb2 import PHASE_AFTER, PHASE_BEFORE, Opening, RideResult
from leftbehind.v1.vehicle_pb2 import Camera, Vehicle
from leftbehind.vision.photos import PhotoError, check_photo

T = TypeVar("T")
M = TypeVar("M", bound=Callable[..., Any])
Contact = str | Mapping[str, str] | None

_PHASES = {"before": PHASE_BEFORE, "after": PHASE_AFTER}
_RESULT, _VEHICLE, _JPEG = map(attrgetter, ("result", "vehicle", "jpeg"))


@dataclass(frozen=True)
class Call(Generic[T]):
    request: Message
    read: Callable[[Any], T]
    # The server refuses it as invalid for its photos alone.
    blames_photos: bool = False

    def bound(self, kind: Callable[..., Any]) -> Any:
        """`kind` is a channel's `unary_unary` or `unary_stream`. A request names its own call."""
        request: Any = self.request.DESCRIPTOR
        (service,) = request.file.services_by_name.values()
        method = service.methods_by_name[request.name.removesuffix("Request")]
        response = GetMessageClass(method.output_type)
        path = f"/{service.full_name}/{method.name}"
        return kind(path, type(self.request).SerializeToString, response.FromString)

    def blame(self, error: ServerError) -> ServerError:
        if self.blames_photos and error.code == grpc.StatusCode.INVALID_ARGUMENT:
            raise PhotoError(str(error)) from None
        return error


def named_after(make: Callable[..., Call[Any]], method: M) -> M:
    """Gives a client's method the name, text and parameters of its call, for `help` to show."""
    own = inspect.signature(make)
    client = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (answer,) = get_args(own.return_annotation)
    method.__name__ = method.__qualname__ = make.__name__
    method.__doc__ = make.__doc__
    method.__signature__ = own.replace(  # type: ignore[attr-defined]
        parameters=[client, *own.parameters.values()], return_annotation=answer
    )
    return method


def cursor_in(metadata: Any) -> str:
    return str(next((value for key, value in metadata or () if key == "cursor"), ""))


def compare(before: bytes, after: bytes) -> Call[PairResult]:
    """A dry run through all six services. Raises PhotoError for a photo that is refused."""
    request = rides.CompareRequest(
        before=_checked(before, "before"), after=_checked(after, "after")
    )
    return Call(request, _RESULT, blames_photos=True)


def open_ride(
    ride_id: str,
    vehicle_id: str,
    cameras: Sequence[str],
    contact: Contact = None,
    deadline_seconds: float | None = None,
    ride_number: int | None = None,
) -> Call[RideResult]:
    opening = _opening(vehicle_id, cameras, contact, deadline_seconds, ride_number)
    return Call(rides.OpenRideRequest(ride_id=ride_id, opening=opening), _RESULT)


def start_ride(
    ride_id: str,
    vehicle_id: str,
    cameras: Sequence[str] = (),
    contact: Contact = None,
    deadline_seconds: float | None = None,
    ride_number: int | None = None,
) -> Call[RideResult]:
    """Opens a ride that is starting now, and has its before photos pulled from the cameras."""
    opening = _opening(vehicle_id, cameras, contact, deadline_seconds, ride_number)
    return Call(rides.StartRideRequest(ride_id=ride_id, opening=opening), _RESULT)


def end_ride(ride_id: str) -> Call[RideResult]:
    """Starts the deadline, and has the after photos pulled from any cameras with a source."""
    return Call(rides.EndRideRequest(ride_id=ride_id), _RESULT)


def cancel_ride(ride_id: str) -> Call[None]:
    return Call(rides.CancelRideRequest(ride_id=ride_id), _nothing)


def add_photo(
    ride_id: str, camera: str, phase: Literal["before", "after"], photo: bytes, take: int = 1
) -> Call[RideResult]:
    request = rides.AddPhotoRequest(
        ride_id=ride_id,
        camera=camera,
        phase=_PHASES[phase],
        photo=_checked(photo, phase),
        take=take,
    )
    return Call(request, _RESULT)


def get_ride(ride_id: str) -> Call[RideResult]:
    return Call(rides.GetRideRequest(ride_id=ride_id), _RESULT)


def list_results(cursor: str = "", limit: int | None = None) -> Call[tuple[list[RideResult], str]]:
    """A page of revisions, and the cursor to go on from. Empty starts from the oldest kept."""
    request = rides.ListResultsRequest(cursor=cursor, limit=limit)
    return Call(request, lambda page: (list(page.results), page.cursor))


def watch(cursor: str) -> Call[None]:
    return Call(rides.WatchRidesRequest(cursor=cursor), _nothing)


def redeliver_ride(ride_id: str) -> Call[None]:
    """Has the current revision sent to the webhook and MQTT again."""
    return Call(rides.RedeliverRideRequest(ride_id=ride_id), _nothing)


def item_picture(ride_id: str, item_index: int, revision: int | None = None) -> Call[bytes]:
    """A JPEG of one of the ride's items."""
    request = rides.GetItemPictureRequest(ride_id=ride_id, item_index=item_index, revision=revision)
    return Call(request, _JPEG)


def erase_ride(ride_id: str) -> Call[None]:
    """Deletes all that is held of the ride. Its id cannot be used again."""
    return Call(rides.EraseRideRequest(ride_id=ride_id), _nothing)


def get_vehicle(vehicle_id: str) -> Call[Vehicle]:
    return Call(vehicles.GetVehicleRequest(vehicle_id=vehicle_id), _VEHICLE)


def delete_vehicle(vehicle_id: str) -> Call[None]:
    return Call(vehicles.DeleteVehicleRequest(vehicle_id=vehicle_id), _nothing)


def set_driver(
    vehicle_id: str, email: str = "", phone: str = "", language: str = ""
) -> Call[Vehicle]:
    """Says where alerts for the vehicle's driver go."""
    driver = vehicles.Driver(email=email, phone=phone, language=language)
    return Call(vehicles.SetDriverRequest(vehicle_id=vehicle_id, driver=driver), _VEHICLE)


def set_zones(
    vehicle_id: str, camera: str, zones: Mapping[str, Sequence[tuple[float, float]]]
) -> Call[Vehicle]:
    """Each zone's name and corners, in fractions of the photo's width and height."""
    request = vehicles.SetZonesRequest(vehicle_id=vehicle_id, camera=camera)
    for name, corners in zones.items():
        request.zones.add(name=name, xy=[value for x, y in corners for value in (x, y)])
    return Call(request, _VEHICLE)


def set_camera_source(
    vehicle_id: str, camera: str, url: str | None, trigger: bool = False
) -> Call[Vehicle]:
    """None removes the source."""
    request = vehicles.SetCameraSourceRequest(
        vehicle_id=vehicle_id, camera=camera, url=url or "", trigger=trigger
    )
    return Call(request, _VEHICLE)


def delete_camera(vehicle_id: str, camera: str) -> Call[None]:
    return Call(vehicles.DeleteCameraRequest(vehicle_id=vehicle_id, camera=camera), _nothing)


def camera_faults() -> Call[list[Camera]]:
    return Call(vehicles.ListCameraFaultsRequest(), lambda answer: list(answer.cameras))


def add_thing(
    vehicle_id: str, name: str, photo: bytes, place: str | Sequence[int] | None = None
) -> Call[Vehicle]:
    """Registers one of the driver's things.

    `place` is the camera that took the photo, or a box as x1, y1, x2, y2. With none, the thing
    lies alone in the middle of the photo.
    """
    request = vehicles.AddThingRequest(
        vehicle_id=vehicle_id, name=name, photo=_checked(photo, "thing's")
    )
    if isinstance(place, str):
        request.camera = place
    elif place is not None:
        x1, y1, x2, y2 = place
        request.box.CopyFrom(Box(x1=x1, y1=y1, x2=x2, y2=y2))
    return Call(request, _VEHICLE)


def thing_picture(vehicle_id: str, name: str) -> Call[bytes]:
    return Call(vehicles.GetThingPictureRequest(vehicle_id=vehicle_id, name=name), _JPEG)


def delete_thing(vehicle_id: str, name: str) -> Call[None]:
    return Call(vehicles.DeleteThingRequest(vehicle_id=vehicle_id, name=name), _nothing)


def _opening(
    vehicle_id: str,
    cameras: Sequence[str],
    contact: Contact,
    deadline_seconds: float | None,
    ride_number: int | None,
) -> Opening:
    opening = Opening(
        vehicle_id=vehicle_id,
        # A text is a sequence too, of one-letter cameras.
        cameras=[cameras] if isinstance(cameras, str) else cameras,
        deadline_seconds=deadline_seconds,
        ride_number=ride_number or 0,
    )
    if isinstance(contact, str):
        opening.contact.string_value = contact
    elif contact:
        opening.contact.struct_value.update(contact)
    return opening


def _checked(photo: bytes, phase: str) -> bytes:
    """Spares the upload of a photo that the server would refuse."""
    try:
        check_photo(photo)
    except PhotoError as error:
        raise type(error)(f"{phase} photo: {error}") from None
    return photo


def _nothing(_answer: object) -> None:
    return None
