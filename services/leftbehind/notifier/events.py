"""A verdict as a CloudEvent, the same for the webhook and for MQTT."""

import json

from leftbehind.rides.public import ride_to_json
from leftbehind.v1.ride_pb2 import RideResult

EVENT_TYPE = "leftbehind.ride.checked"
CONTENT_TYPE = "application/cloudevents+json; charset=utf-8"


def cloud_event(ride: RideResult) -> bytes:
    event = {
        "specversion": "1.0",
        "id": ride.event_id,
        "source": "/leftbehind",
        "type": EVENT_TYPE,
        "subject": ride.ride_id,
        "time": ride.decide_time.ToJsonString(),
        "datacontenttype": "application/json",
        "data": ride_to_json(ride),
    }
    return json.dumps(event, separators=(",", ":")).encode()
