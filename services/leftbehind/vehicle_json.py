"""A vehicle and its cameras' faults as JSON, the same from the HTTP API and the commands."""

from typing import Any

from google.protobuf.json_format import MessageToDict

from leftbehind.results import polygons_of
from leftbehind.v1.vehicle_pb2 import Camera, CameraFault, Vehicle


def fault_name(fault: "CameraFault.ValueType") -> str | None:
    return CameraFault.Name(fault).removeprefix("CAMERA_FAULT_").lower() if fault else None


def vehicle_to_json(vehicle: Vehicle) -> dict[str, Any]:
    return {
        "vehicle_id": vehicle.vehicle_id,
        "ride_number": vehicle.ride_number or None,
        "cameras": [
            {
                **_fault(camera),
                "source": camera.source or None,
                "trigger": camera.trigger,
                "has_empty_view": camera.has_empty_view,
                "zones": [
                    {"name": zone.name, "corners": corners.tolist()}
                    for zone, corners in zip(camera.zones, polygons_of(camera.zones), strict=True)
                ],
            }
            for camera in vehicle.cameras
        ],
        "things": list(vehicle.things),
        "driver": MessageToDict(vehicle.driver) or None,
    }


def fault_to_json(camera: Camera) -> dict[str, Any]:
    return {"vehicle_id": camera.vehicle_id, **_fault(camera)}


def _fault(camera: Camera) -> dict[str, str | None]:
    return {
        "camera": camera.name,
        "fault": fault_name(camera.fault),
        "fault_since": camera.fault_time.ToJsonString() if camera.fault else None,
    }
