"""Finds, from a vehicle's rides, that a camera has gone dark, blurred, askew or silent."""

from leftbehind.v1 import result_pb2 as results
from leftbehind.v1 import vehicle_pb2 as faults
from leftbehind.v1.record_pb2 import View
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, PairResult
from leftbehind.v1.vehicle_pb2 import CAMERA_FAULT_ASKEW, Camera, CameraFault
from leftbehind.v1.vehicle_record_pb2 import CameraRecord, VehicleRecord
from leftbehind.vision.sketch import is_same_view

# One bad ride is a tunnel or a coat. This many in a row are the camera.
RIDES_TO_REPORT = 3
_FAULTS = {
    results.REASON_TOO_DARK: faults.CAMERA_FAULT_DARK,
    results.REASON_TOO_BRIGHT: faults.CAMERA_FAULT_BLOWN_OUT,
    results.REASON_LENS_COVERED: faults.CAMERA_FAULT_COVERED,
    results.REASON_BLURRED: faults.CAMERA_FAULT_BLURRED,
    results.REASON_CAMERA_MOVED: CAMERA_FAULT_ASKEW,
    results.REASON_CAMERA_FROZEN: faults.CAMERA_FAULT_FROZEN,
    results.REASON_PHOTO_DAMAGED: faults.CAMERA_FAULT_SILENT,
}
# A watched camera that shows the cabin again can still have these.
_SUBTLE = (faults.CAMERA_FAULT_BLURRED, CAMERA_FAULT_ASKEW)


def judge_camera(camera: CameraRecord, view: View, seen: PairResult, now: float) -> bool:
    """Counts one ride for or against the camera. False if the ride says nothing of it."""
    fault = _FAULTS.get(seen.reason) if view.HasField("after") else faults.CAMERA_FAULT_SILENT
    was_seen_well = seen.verdict in (VERDICT_CLEAR, VERDICT_ITEMS)
    # A camera that is knocked between rides makes good pairs of the wrong place.
    if view.sketch and camera.mounting and (was_seen_well or has_stale_zones(camera)):
        if is_same_view(camera.mounting, view.sketch):
            was_seen_well, fault = True, None if fault == CAMERA_FAULT_ASKEW else fault
        else:
            fault = fault or CAMERA_FAULT_ASKEW
    if fault is not None:
        # A dark ride in between does not put stale zones right.
        camera.latest_fault = camera.latest_fault if has_stale_zones(camera) else fault
        camera.faulty_rides += 1
        camera.first_fault_time = camera.first_fault_time or now
    elif was_seen_well:
        _absolve(camera)
        if seen.verdict == VERDICT_CLEAR:
            camera.mounting = camera.mounting or view.sketch
    return fault is not None or was_seen_well


def note_outage(camera: CameraRecord, fault: "CameraFault.ValueType", now: float) -> None:
    """For a watched camera, whose faults mean that there are no rides to judge it by."""
    if has_stale_zones(camera):
        return
    if fault:
        camera.latest_fault, camera.faulty_rides = fault, RIDES_TO_REPORT
        camera.first_fault_time = camera.first_fault_time or now
    elif camera.latest_fault not in _SUBTLE:
        _absolve(camera)


def accept_aim(camera: CameraRecord) -> None:
    """The next clear ride then shows how the camera is meant to point."""
    camera.ClearField("mounting")
    if camera.latest_fault == CAMERA_FAULT_ASKEW:
        _absolve(camera)


def fault_of(camera: CameraRecord) -> "CameraFault.ValueType":
    is_reported = camera.faulty_rides >= RIDES_TO_REPORT
    return camera.latest_fault if is_reported else faults.CAMERA_FAULT_UNSPECIFIED


def has_stale_zones(camera: CameraRecord) -> bool:
    return bool(camera.zones and camera.mounting) and fault_of(camera) == CAMERA_FAULT_ASKEW


def fault_report(vehicle: VehicleRecord, name: str) -> Camera | None:
    camera = vehicle.cameras.get(name)
    if camera is None or not fault_of(camera):
        return None
    report = Camera(vehicle_id=vehicle.vehicle_id, name=name, fault=fault_of(camera))
    report.fault_time.FromSeconds(int(camera.first_fault_time))
    return report


def _absolve(camera: CameraRecord) -> None:
    for field in ("latest_fault", "faulty_rides", "first_fault_time"):
        camera.ClearField(field)
