"""Cases as CSV, an item a row. It holds no contact and no link."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import datetime, tzinfo

from leftbehind.console.search import ANY_STATE, Search
from leftbehind.rides.case import answer_name, numbered, ride_time, state_name
from leftbehind.v1.case_pb2 import ACT_DECIDED, ACT_NOTED, ACT_REPORTED
from leftbehind.v1.record_pb2 import RideRecord

COLUMNS = (
    *("time", "time_zone", "ride", "vehicle", "item", "kind", "name", "camera", "found_by"),
    *("confidence", "state", "decided_by", "answer", "owner_uncertain", "notes"),
)
# A spreadsheet that splits at semicolons or tabs starts cells within ours, whatever the quotes.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@\uff1d\uff0b\uff0d\uff20])""")
# An id that a spreadsheet would turn into a number or a date, such as 007, 1e5 or 3-12.
_NUMBER_LIKE = re.compile(r"(?!(?:[1-9][0-9]{0,10}|0)$)[0-9][-0-9.:+eE]*")
_CHUNK_CHARACTERS = 2**16


def inert(cell: object) -> str:
    return _FORMULA.sub(r"\1'", str(cell))


async def spreadsheet(
    records: AsyncIterator[RideRecord], search: Search, zone: tzinfo
) -> AsyncIterator[str]:
    # Without the mark, Excel does not take it for UTF-8.
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(COLUMNS)
    async for record in records:
        writer.writerows(map(inert, row) for row in _rows(record, search, zone))
        if buffer.tell() > _CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


def _rows(record: RideRecord, search: Search, zone: tzinfo) -> Iterator[Iterable[object]]:
    history, ended = record.case.history, datetime.fromtimestamp(ride_time(record), zone)
    notes = "\n".join(f"{event.user}: {event.text}" for event in history if event.act == ACT_NOTED)
    deciders = {e.item: e.user for e in history if e.act in (ACT_DECIDED, ACT_REPORTED)}
    for number, item in numbered(record.case):
        if search.state in (ANY_STATE, state_name(item.state)) and search.kind in ("", item.label):
            yield (
                *(f"{ended:%Y-%m-%d %H:%M:%S}", ended.tzname()),
                *(_as_text(record.ride_id), _as_text(record.opening.vehicle_id)),
                *(number, item.label, item.name, _as_text(item.seen.camera)),
                *(("staff", "") if item.is_reported else ("model", f"{item.seen.confidence:.3f}")),
                *(state_name(item.state), deciders.get(number, ""), answer_name(item.answer)),
                *("yes" if item.owner_uncertain else "no", notes),
            )


def _as_text(name: str) -> str:
    return f"'{name}" if _NUMBER_LIKE.fullmatch(name) else name
