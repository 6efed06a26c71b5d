"""A ride's result as JSON, the same from the HTTP API and in the webhook."""

from typing import Any

from google.protobuf.json_format import MessageToDict

from leftbehind.results import item_to_json, reason_name, verdict_name
from leftbehind.v1.result_pb2 import VERDICT_OCCUPIED, PairResult
from leftbehind.v1.ride_pb2 import RideResult


def ride_to_json(ride: RideResult) -> dict[str, Any]:
    occupied = {view.camera for view in ride.cameras if view.result.verdict == VERDICT_OCCUPIED}
    models = {name for view in ride.cameras for name in view.result.model.split("+") if name}

    def picture_path(index: int) -> str | None:
        # A photo with a person in it is not kept.
        if ride.items[index].camera in occupied:
            return None
        return f"/v1/rides/{ride.ride_id}/items/{index}/picture?revision={ride.revision}"

    return {
        "ride_id": ride.ride_id,
        "vehicle_id": ride.vehicle_id or None,
        "contact": MessageToDict(ride.contact) if ride.HasField("contact") else None,
        "revision": ride.revision,
        "decided_at": ride.decide_time.ToJsonString() if ride.revision else None,
        **_outcome(ride),
        "owner_uncertain": ride.owner_uncertain,
        "model": "+".join(sorted(models)) or None,
        "items": [
            {
                **item_to_json(item),
                "picture": picture_path(index),
                "gone_at": item.gone_time.ToJsonString() if item.HasField("gone_time") else None,
            }
            for index, item in enumerate(ride.items)
        ],
        "drivers_things": [
            {"name": thing.known_as, **item_to_json(thing)}
            for view in ride.cameras
            for thing in view.result.known
        ],
        "dismissed": [
            item_to_json(each) for view in ride.cameras for each in view.result.dismissed
        ],
        "cameras": [
            {
                "camera": view.camera,
                **_outcome(view.result),
                "stand_in": view.stand_in,
                "width": view.result.width,
                "height": view.result.height,
                "model": view.result.model or None,
            }
            for view in ride.cameras
        ],
    }


def _outcome(result: RideResult | PairResult) -> dict[str, str | None]:
    return {
        "verdict": verdict_name(result.verdict),
        "reason": reason_name(result.reason),
        "detail": result.detail or None,
    }
