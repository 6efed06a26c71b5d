"""What a ride can teach: its photos, with what staff have said of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from leftbehind.rides.record import has_stand_in
from leftbehind.runtime.streams import ride_tag
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import CaseItem
from leftbehind.v1.example_pb2 import Example
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_CLEAR, PairResult

# The driver's thing did appear, and a network that learnt not to see it would miss its like.
_REAL = (cases.ITEM_STATE_CONFIRMED, cases.ITEM_STATE_RETURNED, cases.ITEM_STATE_DRIVERS)


@dataclass(frozen=True)
class Lesson:
    camera: str
    before_blob_key: str
    after_blob_key: str
    # Still without its photos and zones.
    example: Example


def is_in_sample(ride_id: str, share: float) -> bool:
    return int(ride_tag(ride_id)[:8], 16) < share * 16**8


def is_kept_sample(record: RideRecord) -> bool:
    is_plain = not record.case.items and not any(map(has_stand_in, record.views.values()))
    return record.is_sampled and record.result.verdict == VERDICT_CLEAR and is_plain


def has_examples(record: RideRecord) -> bool:
    return next(lessons(record), None) is not None


def lessons(record: RideRecord) -> Iterator[Lesson]:
    """A ride with no vehicle could not be kept aside, and a miss with no box may lie anywhere."""
    every = record.case.items
    if not record.opening.vehicle_id or any(_is_real(i) and not i.seen.outline for i in every):
        return
    pairs: dict[tuple[str, str, str], list[CaseItem]] = {}
    for item in record.case.items:
        pair = item.seen.camera, item.before_blob_key, item.after_blob_key
        pairs.setdefault(pair, []).append(item)
    if is_kept_sample(record):
        for camera, each in sorted(record.views.items()):
            pairs[camera, each.before.blob_key, each.after.blob_key] = []
    for index, ((camera, *keys), items) in enumerate(pairs.items()):
        view = record.views.get(camera)
        is_current = view is not None and keys == [view.before.blob_key, view.after.blob_key]
        seen = view.result if view is not None and is_current else PairResult()
        if {*keys} <= {*record.blob_keys} and (example := _example(items, seen)) is not None:
            # Those that were decided on another take may show in this one too.
            others = (i.seen for i in every if i.seen.camera == camera and i not in items)
            example.undecided.extend(others)
            example.id = f"{ride_tag(record.ride_id)[:16]}-{index}"
            example.vehicle_id = record.opening.vehicle_id
            yield Lesson(camera, keys[0], keys[1], example)


def _example(items: list[CaseItem], seen: PairResult) -> Example | None:
    real = [item for item in items if _is_real(item)]
    # A report that was taken back says nothing of the model.
    false = [i for i in items if i.state == cases.ITEM_STATE_DISMISSED and not i.is_reported]
    undecided = [item.seen for item in items if item not in real and item not in false]
    if items and not real and not false:
        return None
    if any(item.is_reported for item in real):
        source, kind = "missed", "added-boxes"
    elif real:
        source, kind = "confirmed", "added"
    else:
        source = "dismissed" if false else "clear"
        kind = "removed" if seen.removed or seen.moved else "unchanged"
    return Example(
        source=source,
        kind=kind,
        added=[item.seen for item in real],
        undecided=[*undecided, *seen.moved, *seen.known, *seen.dismissed],
    )


def _is_real(item: CaseItem) -> bool:
    is_claimed = item.state == cases.ITEM_STATE_OPEN and item.answer == cases.ANSWER_MINE
    return item.state in _REAL or is_claimed
