"""Who is calling, and which calls each role may make."""

import hmac

from redis.asyncio import Redis

from leftbehind.runtime.credentials import api_key
from leftbehind.runtime.errors import ForbiddenError, UnknownKeyError
from leftbehind.runtime.keys import Keys
from leftbehind.runtime.settings import Settings
from leftbehind.v1.key_pb2 import ROLE_ADMIN, ROLE_FLEET, ROLE_MONITOR, ROLE_VEHICLE, Key, Role

_UPLOADS = {"OpenRide", "AddPhoto", "EndRide", "GetVehicle"}
_RIDES = {"StartRide", "CancelRide", "EraseRide", "ReviewRide", "RedeliverRide"}
_RESULTS = {"GetRide", "GetItemPicture", "WatchRides", "ListResults"}
_THINGS = {"AddThing", "GetThingPicture", "DeleteThing"}
_VEHICLES = {"SetZones", "SetDriver", "ListCameraFaults", *_THINGS}
_ANALYSES = {"Compare", "Preprocess", "Propose", "FindChanges", "Refine"}
# By the calls' gRPC names, over HTTP too. A call that is not here is for admins alone.
_CALLS = {
    ROLE_VEHICLE: _UPLOADS,
    ROLE_FLEET: _UPLOADS | _RIDES | _RESULTS | _VEHICLES | _ANALYSES | {"GetStatus"},
    ROLE_MONITOR: {"GetStatus", "GetMetrics", "ListCameraFaults"},
}


class Access:
    def __init__(self, settings: Settings, redis: Redis) -> None:
        self._keys = Keys(redis)
        # These work without Redis.
        self._from_settings = [(api_key(settings), Key(id="api_key", role=ROLE_ADMIN))]
        for name, role in (("old_api_key", ROLE_ADMIN), ("metrics_key", ROLE_MONITOR)):
            if (secret := getattr(settings, name)) is not None:
                self._from_settings.append((secret.get_secret_value(), Key(id=name, role=role)))

    async def identify(self, authorization: str) -> Key:
        for secret, key in self._from_settings:
            if bears_key(authorization, secret):
                return key
        if (made := await self._keys.find(_offered(authorization))) is None:
            raise UnknownKeyError("this call needs a valid key, as 'Authorization: Bearer KEY'")
        return made


def permit(key: Key, call: str) -> Key:
    if key.role != ROLE_ADMIN and call not in _CALLS.get(key.role, ()):
        role = Role.Name(key.role).removeprefix("ROLE_").lower()
        raise ForbiddenError(f"a {role} key may not make this call")
    return key


def permit_vehicle(key: Key, vehicle_id: str) -> None:
    if key.vehicle_id not in ("", vehicle_id):
        raise ForbiddenError(f"this key is for vehicle {key.vehicle_id} alone")


def bears_key(authorization: str, secret: str) -> bool:
    return hmac.compare_digest(_offered(authorization).encode(), secret.encode())


def _offered(authorization: str) -> str:
    scheme, _, offered = authorization.partition(" ")
    return offered.strip() if scheme.lower() == "bearer" else ""
