"""How a ride's findings open its case, and how later ones change it. No I/O and no clock."""

import zlib

from leftbehind.results import box_of
from leftbehind.rides.case import log_act, numbered, state_name
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import ITEM_STATE_OPEN, ITEM_STATE_WITHDRAWN, CaseItem
from leftbehind.v1.record_pb2 import RideRecord, View
from leftbehind.v1.result_pb2 import VERDICT_CANCELLED, VERDICT_CLEAR, VERDICT_ITEMS, Item
from leftbehind.v1.ride_pb2 import RideResult

SAME_PLACE, VERY_SAME_PLACE = 0.3, 0.5
_UNDECIDED = (cases.ITEM_STATE_UNSPECIFIED, ITEM_STATE_OPEN, ITEM_STATE_WITHDRAWN)


def follow_findings(record: RideRecord, verdict: RideResult, now: float) -> None:
    """Safe to repeat. What staff have decided stands, whatever the verdict says.

    `verdict` is as things stand: a retake can show another thing and yet make no new revision.
    """
    case = record.case
    # A photo with a person in it is not kept, so its items make no case.
    views = [view for view in verdict.cameras if view.result.verdict == VERDICT_ITEMS]
    if not (views or case.items) or case.followed == (checksum := _checksum(record, verdict)):
        return
    case.followed = checksum
    unmatched = [(number, item) for number, item in numbered(case) if not item.is_reported]
    found = [seen for view in views for seen in view.result.items]
    for is_same in (_is_in_same_place, _has_moved):
        for seen in list(found):
            view = record.views[seen.camera]
            own = (each for each in unmatched if each[1].seen.camera == seen.camera)
            if match := next((each for each in own if is_same(each[1], seen, view)), None):
                unmatched.remove(match)
                found.remove(seen)
                _see(record, verdict, *match, seen, now)
    for seen in found:
        _see(record, verdict, len(case.items) + 1, case.items.add(), seen, now)
    for number, item in unmatched:
        _miss(record, verdict, number, item, now)
    if verdict.verdict == VERDICT_ITEMS and not case.photo_time:
        case.photo_time = max(view.pair_time for view in record.views.values())


def _is_in_same_place(item: CaseItem, seen: Item, view: View) -> bool:
    overlap = box_of(item.seen).iou(box_of(seen))
    if item.state in _UNDECIDED:
        return overlap >= SAME_PLACE
    # Another thing must not inherit a decision. One that was taken away or is quiet cannot show
    # in a retake, so whatever does is another.
    may_show = (
        item.state == cases.ITEM_STATE_CONFIRMED or item.after_blob_key == view.after.blob_key
    )
    return may_show and overlap >= VERY_SAME_PLACE and item.seen.label == seen.label


def _has_moved(item: CaseItem, seen: Item, _view: View) -> bool:
    return item.state in _UNDECIDED and item.seen.label == seen.label


def _see(
    record: RideRecord, verdict: RideResult, number: int, item: CaseItem, seen: Item, now: float
) -> None:
    view = record.views[seen.camera]
    item.owner_uncertain = verdict.owner_uncertain
    item.find_time = now if verdict.revision else view.pair_time
    if item.state not in _UNDECIDED:
        return
    if item.state != ITEM_STATE_OPEN:
        log_act(record.case, now, "", cases.ACT_FOUND, number)
    if item.label == item.seen.label:
        item.label = seen.label
    item.seen.CopyFrom(seen)
    item.state = ITEM_STATE_OPEN
    item.before_blob_key, item.after_blob_key = view.before.blob_key, view.after.blob_key
    item.width, item.height = view.result.width, view.result.height


def _miss(record: RideRecord, verdict: RideResult, number: int, item: CaseItem, now: float) -> None:
    """A retake that is too dark, or has somebody in the way, says nothing of the item."""
    view = record.views.get(item.seen.camera)
    verdicts = {each.result.verdict for each in verdict.cameras if each.camera == item.seen.camera}
    if view is not None and verdicts - {VERDICT_CLEAR, VERDICT_ITEMS}:
        return
    if verdict.verdict != VERDICT_CANCELLED:
        # A better before photo shows that it was there already.
        item.owner_uncertain |= view is None or view.before.blob_key != item.before_blob_key
    if item.state == ITEM_STATE_OPEN and item.answer != cases.ANSWER_MINE:
        item.state = ITEM_STATE_WITHDRAWN
        log_act(record.case, now, "", cases.ACT_DECIDED, number, state_name(item.state))


def _checksum(record: RideRecord, verdict: RideResult) -> int:
    photos = [
        (v.before.blob_key, v.after.blob_key, v.round) for _, v in sorted(record.views.items())
    ]
    outcomes = [(each.result.verdict, len(each.result.items)) for each in verdict.cameras]
    return zlib.crc32(repr((verdict.verdict, verdict.owner_uncertain, photos, outcomes)).encode())
