"""A ride's case: how staff and the passenger change it. No I/O and no clock."""

import zlib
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

KINDS = tuple(label for label in LABELS if label != PERSON)
# What may still be somebody's lost property.
UNRETURNED = (ITEM_STATE_OPEN, ITEM_STATE_CONFIRMED)
# What its vehicle keeps quiet about.
QUIET = (cases.ITEM_STATE_DISMISSED, cases.ITEM_STATE_DRIVERS)
MAX_NAME, MAX_NOTE, MAX_REPORTS = 80, 1000, 20
# Views, answers and other acts each have this much of the history, so none crowds another out.
MAX_VIEWS, MAX_ANSWERS, MAX_ACTS = 200, 40, 400
SAME_VISIT_SECONDS = 600


def state_name(state: "ItemState.ValueType") -> str:
    return ItemState.Name(state).removeprefix("ITEM_STATE_").lower()


def answer_name(answer: "Answer.ValueType") -> str:
    return Answer.Name(answer).removeprefix("ANSWER_").lower() if answer else ""


STATES = {state_name(state): state for state in ItemState.values() if state}
ANSWERS = {answer_name(answer): answer for answer in Answer.values() if answer}


def numbered(case: Case) -> Iterator[tuple[int, CaseItem]]:
    return enumerate(case.items, 1)


def item_numbered(case: Case, number: int) -> CaseItem:
    if not 1 <= number <= len(case.items):
        raise NotFoundError(f"the case has no item {number}")
    return case.items[number - 1]


def stamp_of(item: CaseItem) -> str:
    """Changes with anything that a page shows of the item."""
    shown = item.state, item.label, item.name, item.answer, item.after_blob_key, box_of(item.seen)
    return f"{zlib.crc32(repr(shown).encode()):08x}"


def check_as_shown(item: CaseItem, stamp: str) -> None:
    if stamp != stamp_of(item):
        raise ConflictError("this item has just changed, so nothing was done: look at it again")


def ride_time(record: RideRecord) -> float:
    """When the ride ended, as nearly as the servers know."""
    return min(filter(None, (record.first_after_time, record.end_time)), default=record.create_time)


def case_photos(case: Case) -> set[str]:
    """The keys of the photos that are kept for the case's sake."""
    held = (item for item in case.items if item.state != ITEM_STATE_WITHDRAWN)
    return {key for item in held for key in (item.before_blob_key, item.after_blob_key) if key}


def last_change_time(case: Case) -> float:
    return max((item.change_time for item in case.items), default=0)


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


def can_resend(case: Case) -> bool:
    return any(case.items[number - 1].state in UNRETURNED for number in case.link.items)


def ask_to_resend(case: Case, user: str, now: float) -> None:
    """The passenger is told again, and the old link stops working."""
    if not can_resend(case):
        raise ConflictError("there is nothing to tell the passenger again")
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
