"""What an opening may say."""

from leftbehind.names import MAX_CAMERAS
from leftbehind.runtime.access import permit_vehicle
from leftbehind.runtime.errors import ForbiddenError, RefusedError
from leftbehind.runtime.ids import check_id
from leftbehind.v1.key_pb2 import Key
from leftbehind.v1.ride_pb2 import Opening

MAX_CONTACT_BYTES = 1024
MAX_DEADLINE_SECONDS = 86400
# The largest whole number that every reader of JSON holds exactly.
MAX_RIDE_NUMBER = 2**53 - 1
BAD_CONTACT = "the contact must be a text, or an object of texts"


def check_opening(opening: Opening, caller: Key) -> None:
    """Also sorts its cameras, so that another order makes a repeat and not a conflict."""
    check_id(opening.vehicle_id, "vehicle id")
    if not 1 <= len(opening.cameras) <= MAX_CAMERAS:
        raise RefusedError(f"a ride needs 1 to {MAX_CAMERAS} cameras")
    if len({check_id(camera, "camera") for camera in opening.cameras}) < len(opening.cameras):
        raise RefusedError("a camera is listed twice")
    if not 0 <= opening.deadline_seconds <= MAX_DEADLINE_SECONDS:
        raise RefusedError(f"deadline_seconds must be from 0 to {MAX_DEADLINE_SECONDS}")
    if opening.ride_number > MAX_RIDE_NUMBER:
        raise RefusedError(f"ride_number must be from 1 to {MAX_RIDE_NUMBER}")
    if opening.HasField("contact"):
        _check_contact(opening)
    permit_vehicle(caller, opening.vehicle_id)
    if caller.vehicle_id and opening.HasField("contact"):
        raise ForbiddenError("a vehicle's key may not name a contact")
    opening.cameras.sort()


def _check_contact(opening: Opening) -> None:
    contact = opening.contact
    is_object = contact.HasField("struct_value")
    parts = contact.struct_value.fields.values() if is_object else [contact]
    if not all(part.HasField("string_value") for part in parts):
        raise RefusedError(BAD_CONTACT)
    if contact.ByteSize() > MAX_CONTACT_BYTES:
        raise RefusedError(f"the contact is over the limit of {MAX_CONTACT_BYTES} bytes")
