"""Follows the items that nobody has picked up, to note on their own ride when they are gone.

A later ride's empty view is compared with the before photo of the ride that left them. Whatever
shows as added is still there.
"""

from leftbehind.fleet.empty_views import is_earlier, order_of
from leftbehind.fleet.setup import has_room_for
from leftbehind.results import box_from, box_of
from leftbehind.v1.queue_pb2 import Job, Search
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, VERDICT_ITEMS, Item
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord
from leftbehind.vision.boxes import Box

# These bound the extra analyses that one item, or a false alarm that stays, can cost.
MOST_RIDES_FOLLOWED = 3
SEARCHED_RIDES = (1, 3, 9, 27)
SAME_PLACE = 0.3


def follow_items(vehicle: VehicleRecord, record: RideRecord) -> None:
    """For each new revision of a ride."""
    stop_following(vehicle, record.ride_id)
    for name in {item.camera for item in record.result.items}:
        if has_room_for(vehicle, name):
            followed = vehicle.cameras[name].unclaimed
            before = record.views[name].before.blob_key
            followed.add(ride_id=record.ride_id, order=order_of(record), before_blob_key=before)
            del followed[:-MOST_RIDES_FOLLOWED]


def stop_following(vehicle: VehicleRecord, ride_id: str, only_camera: str = "") -> None:
    for name, camera in vehicle.cameras.items():
        if only_camera in ("", name):
            for each in [each for each in camera.unclaimed if each.ride_id == ride_id]:
                camera.unclaimed.remove(each)


def searches(vehicle: VehicleRecord, later: RideRecord, name: str) -> list[Job]:
    """The analyses that a camera's new empty view, from the ride `later`, calls for."""
    camera, jobs = vehicle.cameras[name], []
    seen = later.views[name].result
    search = Search(camera=name, newer_items=[item.box for item in seen.items])
    for each in [each for each in camera.unclaimed if is_earlier(each.order, order_of(later))]:
        each.later_rides += 1
        if each.later_rides in SEARCHED_RIDES or seen.removed:
            search.ride_id = each.ride_id
            photos = each.before_blob_key, camera.empty_view.blob_key
            jobs.append(Job(search=search, before_blob_key=photos[0], after_blob_key=photos[1]))
        if each.later_rides == SEARCHED_RIDES[-1]:
            camera.unclaimed.remove(each)
    return jobs


def note_gone_items(record: RideRecord, job: Job, now: float) -> bool:
    """Takes a finished search. True once none of that camera's items is left."""
    seen, camera = job.analysis.result, job.search.camera
    waiting = [i for i in record.result.items if i.camera == camera and not i.HasField("gone_time")]
    if seen.verdict not in (VERDICT_CLEAR, VERDICT_ITEMS):
        return not waiting
    newer = [box_from(box) for box in job.search.newer_items]
    found = [box_of(item) for item in (*seen.items, *seen.known, *seen.dismissed)]
    missing = [item for item in waiting if not any(_is_at(item, box) for box in found)]
    # Anything else that lies there may be one of them, moved.
    if any(
        not any(_is_at(item, box) for item in waiting)
        and all(box.iou(other) < SAME_PLACE for other in newer)
        for box in found
    ):
        return False
    for item in missing:
        item.gone_time.FromSeconds(int(now))
    return len(missing) == len(waiting)


def _is_at(item: Item, box: Box) -> bool:
    return box_of(item).share_within(box) >= SAME_PLACE
