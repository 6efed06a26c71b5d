"""A ride's case: how verdicts, staff and the passenger change it. No I/O and no clock."""

from collections.abc import Iterator

from leftbehind.models.labels import LABELS, PERSON
from leftbehind.results import box_of
from leftbehind.runtime.errors import ConflictError, NotFoundError, RefusedError
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import (
    ITEM_STATE_CONFIRMED,
    ITEM_STATE_OPEN,
    ITEM_STATE_RETURNED,
    ITEM_STATE_WITHDRAWN,
    Act,
    Answer,
    Case,
    CaseItem,
    ItemState,
)
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.result_pb2 import VERDICT_ITEMS, Item

KINDS = tuple(label for label in LABELS if label != PERSON)
STATES = {
    name.removeprefix("ITEM_STATE_").lower(): state for name, state in ItemState.items() if state
}
# What may still be somebody's lost property.
UNRETURNED = (ITEM_STATE_OPEN, ITEM_STATE_CONFIRMED)
# What its vehicle keeps quiet about.
QUIET = (cases.ITEM_STATE_DISMISSED, cases.ITEM_STATE_DRIVERS)
MAX_NAME, MAX_NOTE, MAX_REPORTS = 80, 1000, 20
# Views, answers and other acts each have this much of the history, so none crowds another out.
MAX_VIEWS, MAX_ANSWERS, MAX_ACTS = 200, 40, 400
SAME_VISIT_SECONDS = 600
SAME_PLACE = 0.3


def state_name(state: "ItemState.ValueType") -> str:
    return ItemState.Name(state).removeprefix("ITEM_STATE_").lower()


def answer_name(answer: "Answer.ValueType") -> str:
    return Answer.Name(answer).removeprefix("ANSWER_").lower() if answer else ""


def numbered(case: Case) -> Iterator[tuple[int, CaseItem]]:
    return enumerate(case.items, 1)


def item_numbered(case: Case, number: int) -> CaseItem:
    if not 1 <= number <= len(case.items):
        raise NotFoundError(f"the case has no item {number}")
    return case.items[number - 1]


def ride_time(record: RideRecord) -> float:
    """When the ride ended, as nearly as the servers know."""
    return min(filter(None, (record.first_after_time, record.end_time)), default=record.create_time)


def case_photos(case: Case) -> set[str]:
    """The keys of the photos that are kept for the case's sake."""
    held = (item for item in case.items if item.state != ITEM_STATE_WITHDRAWN)
    return {key for item in held for key in (item.before_blob_key, item.after_blob_key) if key}


def last_change_time(case: Case) -> float:
    return max((item.change_time for item in case.items), default=0)


def follow_verdict(record: RideRecord, now: float) -> None:
    """Takes a new revision. What staff have decided stands, whatever that says."""
    case = record.case
    unmatched = [(number, item) for number, item in numbered(case) if not item.is_reported]
    # A photo with a person in it is not kept, so its items make no case.
    views = [view for view in record.result.cameras if view.result.verdict == VERDICT_ITEMS]
    found = [seen for view in views for seen in view.result.items]
    for is_same in (_is_in_same_place, _is_same_kind):
        for seen in list(found):
            if match := next((each for each in unmatched if is_same(record, each[1], seen)), None):
                unmatched.remove(match)
                found.remove(seen)
                _see(record, *match, seen, now)
    for seen in found:
        _see(record, len(case.items) + 1, case.items.add(), seen, now)
    for number, item in unmatched:
        # A better before photo shows that it was there already.
        before = record.views[item.seen.camera].before if item.seen.camera in record.views else None
        item.owner_uncertain |= before is None or before.blob_key != item.before_blob_key
        if item.state == ITEM_STATE_OPEN and item.answer != cases.ANSWER_MINE:
            item.state = ITEM_STATE_WITHDRAWN
            log_act(case, now, "", cases.ACT_DECIDED, number, state_name(item.state))
    if record.result.verdict == VERDICT_ITEMS and not case.photo_time:
        case.photo_time = max(view.pair_time for view in record.views.values())


def _is_in_same_place(record: RideRecord, item: CaseItem, seen: Item) -> bool:
    # Whatever a retake shows in the place of a quiet thing has been found to be another.
    if item.state in QUIET and item.after_blob_key != record.views[seen.camera].after.blob_key:
        return False
    return item.seen.camera == seen.camera and box_of(item.seen).iou(box_of(seen)) >= SAME_PLACE


def _is_same_kind(_record: RideRecord, item: CaseItem, seen: Item) -> bool:
    is_undecided = item.state in (ITEM_STATE_OPEN, ITEM_STATE_WITHDRAWN)
    return is_undecided and (item.seen.camera, item.seen.label) == (seen.camera, seen.label)


def _see(record: RideRecord, number: int, item: CaseItem, seen: Item, now: float) -> None:
    view = record.views[seen.camera]
    item.owner_uncertain, item.find_time = record.result.owner_uncertain, now
    if item.state not in (cases.ITEM_STATE_UNSPECIFIED, ITEM_STATE_OPEN, ITEM_STATE_WITHDRAWN):
        return
    if item.state != ITEM_STATE_OPEN:
        log_act(record.case, now, "", cases.ACT_FOUND, number)
    if item.label == item.seen.label:
        item.label = seen.label
    item.seen.CopyFrom(seen)
    item.state = ITEM_STATE_OPEN
    item.before_blob_key, item.after_blob_key = view.before.blob_key, view.after.blob_key
    item.width, item.height = view.result.width, view.result.height


def decide_item(
    case: Case, number: int, state: "ItemState.ValueType", user: str, now: float
) -> None:
    item = item_numbered(case, number)
    if state == ITEM_STATE_WITHDRAWN:
        raise RefusedError("only a later verdict withdraws an item")
    if item.state != state:
        item.state, item.change_time = state, now
        _log_staffs(case, now, user, cases.ACT_DECIDED, number, state_name(state))
        if state not in (ITEM_STATE_CONFIRMED, ITEM_STATE_RETURNED):
            _unlink(case, number)


def rename_item(case: Case, number: int, label: str, name: str, user: str, now: float) -> None:
    item, name = item_numbered(case, number), checked_name(name)
    if label not in (item.label, item.seen.label):
        check_kind(label)
    if (item.label, item.name) != (label, name):
        item.label, item.name, item.change_time = label, name, now
        words = f"{name} ({label})" if name else label
        _log_staffs(case, now, user, cases.ACT_RENAMED, number, words)


def report_item(case: Case, item: CaseItem, user: str, now: float) -> int:
    """Adds one that the model missed. Returns its number."""
    check_kind(item.label)
    item.name = checked_name(item.name)
    for number, other in numbered(case):
        # The same form, sent twice.
        is_same = (other.seen, other.label, other.name) == (item.seen, item.label, item.name)
        if is_same and other.is_reported and other.state == ITEM_STATE_CONFIRMED:
            return number
    if sum(other.is_reported for other in case.items) >= MAX_REPORTS:
        raise ConflictError(f"a ride takes at most {MAX_REPORTS} reports")
    item.is_reported, item.state, item.change_time = True, ITEM_STATE_CONFIRMED, now
    case.items.append(item)
    _log_staffs(case, now, user, cases.ACT_REPORTED, len(case.items))
    return len(case.items)


def add_note(case: Case, text: str, user: str, now: float) -> None:
    text = "\n".join(text.strip().splitlines())
    if not 1 <= len(text) <= MAX_NOTE:
        raise RefusedError(f"a note has 1 to {MAX_NOTE} characters")
    _log_staffs(case, now, user, cases.ACT_NOTED, text=text)


def note_view(case: Case, user: str, now: float) -> None:
    views = [event for event in case.history if event.act == cases.ACT_VIEWED]
    if not any(view.user == user and now - view.time < SAME_VISIT_SECONDS for view in views):
        if len(views) >= MAX_VIEWS:
            # One who keeps coming back must not push out another's only visit.
            users = [view.user for view in views]
            case.history.remove(views[users.index(max(users, key=users.count))])
        log_act(case, now, user, cases.ACT_VIEWED)


def ask_to_resend(case: Case, user: str, now: float) -> None:
    """The passenger is told again, and the old link stops working."""
    case.ClearField("link")
    for delivery in case.deliveries:
        delivery.is_superseded |= delivery.notice == "passenger"
    for item in case.items:
        item.change_time = now if item.state in UNRETURNED else item.change_time
    _log_staffs(case, now, user, cases.ACT_RESENT)


def take_answer(case: Case, number: int, answer: "Answer.ValueType", now: float) -> None:
    item = item_numbered(case, number)
    if item.answer != answer and item.state in UNRETURNED:
        if sum(event.act == cases.ACT_ANSWERED for event in case.history) >= MAX_ANSWERS:
            raise ConflictError("the answers have been changed too often")
        item.answer, item.answer_time = answer, now
        log_act(case, now, "", cases.ACT_ANSWERED, number, answer_name(answer))


def check_kind(label: str) -> None:
    if label not in KINDS:
        raise RefusedError(f"the kind must be one of {', '.join(KINDS)}")


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME or any(character < " " for character in name):
        raise RefusedError(f"a name is one line of at most {MAX_NAME} characters")
    return name


def log_act(
    case: Case, now: float, user: str, act: "Act.ValueType", item: int = 0, text: str = ""
) -> None:
    case.history.add(time=now, user=user, act=act, item=item, text=text)


def _log_staffs(
    case: Case, now: float, user: str, act: "Act.ValueType", item: int = 0, text: str = ""
) -> None:
    if sum(bool(e.user) and e.act != cases.ACT_VIEWED for e in case.history) >= MAX_ACTS:
        raise ConflictError(f"a case takes at most {MAX_ACTS} changes")
    log_act(case, now, user, act, item, text)


def _unlink(case: Case, number: int) -> None:
    if number in case.link.items:
        case.link.items.remove(number)
