"""What a search asks for, read from a page's query."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from leftbehind.console.visit import Visit
from leftbehind.rides.case import STATES
from leftbehind.rides.indexes import CURSOR, Span, cases_index
from leftbehind.runtime.errors import RefusedError

ANY_STATE = "all"
_LONGEST_FIELD = 200


@dataclass(frozen=True)
class Search:
    state: str
    vehicle: str
    kind: str
    span: Span
    # As they were typed, for links to the same search.
    filters: dict[str, str]

    @classmethod
    def of(cls, visit: Visit) -> "Search":
        filters = typed_filters(visit)
        state = visit.query("state").lower() or (ANY_STATE if any(filters.values()) else "open")
        if state not in (*STATES, ANY_STATE):
            raise RefusedError(f"the state must be one of {', '.join(STATES)} or {ANY_STATE}")
        if any(len(text) > _LONGEST_FIELD for text in filters.values()):
            raise RefusedError(f"a search's fields have at most {_LONGEST_FIELD} characters")
        if (cursor := visit.query("cursor")) and not re.fullmatch(CURSOR, cursor):
            raise RefusedError("that link to older rides is not complete")
        span = Span(
            _moment(visit, "from", is_end=False) if filters["from"] else Span.start_time,
            _moment(visit, "to", is_end=True) if filters["to"] else Span.end_time,
            cursor,
        )
        if span.start_time >= span.end_time:
            raise RefusedError("the search ends before it starts")
        return cls(state, filters["vehicle"], filters["kind"].lower(), span, filters)

    def index(self, state: str = "") -> str:
        state = state or self.state
        return cases_index("" if state == ANY_STATE else state, self.vehicle, self.kind)


def typed_filters(visit: Visit) -> dict[str, str]:
    return {name: visit.query(name) for name in ("vehicle", "kind", "from", "to")}


def _moment(visit: Visit, name: str, is_end: bool) -> float:
    """In the viewer's time zone. An end takes in the whole of its day or its minute."""
    text = visit.query(name)
    try:
        moment = datetime.fromisoformat(text)
        if is_end:
            moment += timedelta(minutes=1) if _has_clock(text) else timedelta(days=1)
        # Of an hour that a change of the clocks repeats, both are searched.
        return moment.replace(tzinfo=moment.tzinfo or visit.zone, fold=int(is_end)).timestamp()
    except (ValueError, OverflowError):
        raise RefusedError(f"'{name}' must be a time such as 2027-01-31 18:30, or a day") from None


def _has_clock(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return True
    return False
