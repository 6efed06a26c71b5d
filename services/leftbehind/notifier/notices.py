"""Works out which people have yet to hear of a case's items, and queues a notice for each."""

import secrets
import uuid

from leftbehind.alerts.addressees import addressee
from leftbehind.alerts.rules import Rules
from leftbehind.alerts.texts import NOTICES
from leftbehind.rides.case import ANSWERS, last_change_time, numbered
from leftbehind.runtime.streams import NOTICES as NOTICE_STREAM
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import Case, CaseItem
from leftbehind.v1.queue_pb2 import Notice
from leftbehind.v1.record_pb2 import RideRecord
from leftbehind.v1.vehicle_record_pb2 import VehicleRecord

# A rule that is new must not bring a month's old cases down on people.
NEWS_SECONDS = 86400
_LACKING = {"email": "mail address", "phone": "phone number with + and a country's code"}


class Teller:
    def __init__(self, rules: Rules, makes_links: bool) -> None:
        self._rules = rules
        self._makes_links = makes_links

    def tell(
        self, transaction: Transaction, record: RideRecord, vehicle: VehicleRecord, now: float
    ) -> float | None:
        """Safe to repeat. Returns when to be called again, if something has to wait."""
        case, again_time = record.case, None
        for notice in NOTICES if case.items else ():
            # Until the opening, there is no driver and no passenger to look for.
            if notice != "staff" and not record.HasField("opening"):
                continue
            usable = self._usable_channels(notice, record, vehicle)
            told = _told(case, notice, counts_unsent=not usable)
            news = [
                number
                for number, item in numbered(case)
                if number not in told
                and self._rules.is_for(notice, record, item)
                and now - _news_time(item) < NEWS_SECONDS
            ]
            # So that a slip can be undone, and several items make one message.
            calm_time = last_change_time(case) + self._rules.passenger.wait_seconds
            if news and notice == "passenger" and now < calm_time:
                again_time = calm_time
            elif news:
                self._queue(transaction, record, usable, notice, news, now)
        if case.link.token:
            self._update_link(record)
        return again_time

    def _usable_channels(
        self, notice: str, record: RideRecord, vehicle: VehicleRecord
    ) -> list[str]:
        rules, addresses = self._rules, addressee(notice, record, vehicle)
        return [name for name in rules.channels_for(notice) if rules.url_for(name, addresses)]

    def _queue(
        self,
        transaction: Transaction,
        record: RideRecord,
        usable: list[str],
        notice: str,
        numbers: list[int],
        now: float,
    ) -> None:
        rules, case = self._rules, record.case
        channels = rules.channels_for(notice)
        # The console's clock may be ahead, and an answer must not pass for newer than its notice.
        now = max(now, *(case.items[number - 1].answer_time for number in numbers))
        for name in usable:
            delivery = case.deliveries.add(id=uuid.uuid4().hex, notice=notice, receiver=name)
            delivery.items[:], delivery.queue_time = numbers, now
            delivery.progress = cases.PROGRESS_WAITING
            transaction.send(NOTICE_STREAM, Notice(ride_id=record.ride_id, delivery_id=delivery.id))
        needs_link = notice == "passenger" and self._makes_links
        if not usable and (channels or needs_link):
            lacking = sorted({_LACKING[rules.address_kind(name)] for name in channels})
            unsent = case.deliveries.add(notice=notice, items=numbers, queue_time=now)
            unsent.progress = cases.PROGRESS_UNSENT
            unsent.cause = f"there is no {' or '.join(lacking) or 'channel'}"
        # Even unsent, since staff can pass it on.
        if needs_link:
            if now >= case.link.expire_time:
                case.link.token = secrets.token_urlsafe(16)
            case.link.expire_time = now + 3600 * rules.passenger.link_hours

    def _update_link(self, record: RideRecord) -> None:
        link, told = record.case.link, _told(record.case, "passenger")
        for each in record.case.deliveries:
            # However long the mail took to get out.
            if each.notice == "passenger" and not each.is_superseded:
                end_time = each.attempt_time + 3600 * self._rules.passenger.link_hours
                link.expire_time = max(link.expire_time, end_time)
        link.items[:] = [
            number
            for number, item in numbered(record.case)
            if (number in told and self._rules.is_for("passenger", record, item))
            or (number in link.items and item.state == cases.ITEM_STATE_RETURNED)
        ]


def _told(case: Case, notice: str, counts_unsent: bool = True) -> set[int]:
    told = set()
    for each in case.deliveries:
        is_void = each.is_superseded or each.progress == cases.PROGRESS_DROPPED
        is_void |= each.progress == cases.PROGRESS_UNSENT and not counts_unsent
        if each.notice == notice and not is_void:
            # An answer that is changed, and changed back, is news again.
            since = {
                n: case.items[n - 1].answer_time if notice in ANSWERS else 0 for n in each.items
            }
            told |= {number for number in each.items if each.queue_time >= since[number]}
    return told


def _news_time(item: CaseItem) -> float:
    return max(item.find_time, item.change_time, item.answer_time)
