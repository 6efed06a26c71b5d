"""Words a notice as its case stands at that moment, and delivers it to a person."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from leftbehind.alerts.addressees import addressee, passengers_link
from leftbehind.alerts.loading import missing_link
from leftbehind.alerts.rules import Rules
from leftbehind.alerts.texts import Texts
from leftbehind.fleet.store import find_vehicle
from leftbehind.notifier.receivers import Receiver, failed_attempt, log_attempt
from leftbehind.results import item_alone, item_picture
from leftbehind.rides.case import ride_time
from leftbehind.rides.deliveries import find_delivery
from leftbehind.rides.pictures import has_passengers_picture, has_picture, shown_photo
from leftbehind.rides.store import get_ride
from leftbehind.runtime.consumer import Retries, Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import DeliveryError, NotFoundError
from leftbehind.runtime.streams import NOTICES
from leftbehind.runtime.transaction import Transaction
from leftbehind.v1 import case_pb2 as cases
from leftbehind.v1.case_pb2 import Attempt, CaseItem, Delivery
from leftbehind.v1.queue_pb2 import Notice
from leftbehind.v1.record_pb2 import RideRecord

# A little over a day.
RETRIES = Retries(attempts=420, first_delay_seconds=0.5, longest_delay_seconds=300)
AT_ONCE_A_CHANNEL = 8
MOST_PICTURES = 4


def _send(url: str, title: str, body: str, pictures: Sequence[bytes]) -> None:
    # Apprise takes 30 MB, which a fleet with no channel is spared.
    from leftbehind.alerts.channels import send

    send(url, title, body, pictures)


class Messenger:
    def __init__(self, context: Context, rules: Rules, texts: Texts) -> None:
        self._context = context
        self._rules = rules
        self._texts = texts
        # A thread that hangs is lost to its own channel alone.
        self._threads = {name: ThreadPoolExecutor(AT_ONCE_A_CHANNEL) for name in rules.channels}
        # Decoding the largest photo takes over half a gigabyte.
        self._decoding = asyncio.Semaphore(1)
        self._receivers = {name: Receiver(name, AT_ONCE_A_CHANNEL) for name in rules.channels}

    @property
    def subscription(self) -> Subscription[Notice]:
        return Subscription(
            NOTICES,
            self._deliver,
            # So there is room for more even while every channel hangs.
            AT_ONCE_A_CHANNEL * (len(self._receivers) + 1),
            retries=RETRIES,
            acts_outside=True,
            note_failure=lambda notice, transaction, cause, is_last: log_attempt(
                transaction, notice.ride_id, failed_attempt(notice.delivery_id, cause, is_last)
            ),
        )

    def problems(self) -> list[str]:
        lacking = missing_link(self._rules, self._context.settings)
        return [lacking, *(receiver.problem for receiver in self._receivers.values())]

    def close(self) -> None:
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)

    async def _deliver(self, notice: Notice, transaction: Transaction) -> None:
        try:
            record = await get_ride(self._context.redis, notice.ride_id)
        except NotFoundError:
            return
        delivery = find_delivery(record.case, notice.delivery_id)
        if delivery is not None and delivery.progress != cases.PROGRESS_DELIVERED:
            attempt = await self._attempt(record, delivery)
            attempt.delivery_id = delivery.id
            log_attempt(transaction, notice.ride_id, attempt)

    async def _attempt(self, record: RideRecord, delivery: Delivery) -> Attempt:
        rules, notice = self._rules, delivery.notice
        named = {number: record.case.items[number - 1] for number in delivery.items}
        named = {n: item for n, item in named.items() if rules.is_for(notice, record, item)}
        if not named or delivery.is_superseded:
            return Attempt(progress=cases.PROGRESS_DROPPED, cause="the case changed first")
        if delivery.receiver not in rules.channels_for(notice):
            # During an upgrade, another process may know it.
            raise DeliveryError(f"the rules here do not name the channel {delivery.receiver}")
        vehicle = await find_vehicle(self._context.redis, record.opening.vehicle_id)
        addresses = addressee(notice, record, vehicle)
        if not (url := rules.url_for(delivery.receiver, addresses)):
            return Attempt(progress=cases.PROGRESS_UNSENT, cause="the address has been removed")
        is_personal = rules.address_kind(delivery.receiver)
        title, body = self._texts.wording(addresses.language if is_personal else "").alert(
            notice,
            list(named.values()),
            ride_time(record),
            vehicle=record.opening.vehicle_id or "?",
            ride=record.ride_id,
            link=self._link(record, notice),
        )
        with self._receivers[delivery.receiver].turn():
            pictures = await self._pictures(record, notice, list(named.values()))
            await asyncio.get_running_loop().run_in_executor(
                self._threads[delivery.receiver], _send, url, title, body, pictures
            )
        return Attempt(progress=cases.PROGRESS_DELIVERED, items=named)

    def _link(self, record: RideRecord, notice: str) -> str:
        settings = self._context.settings
        if notice == "passenger":
            return passengers_link(record, settings.link_url)
        base = settings.console_url
        return f"{base}/rides/{quote(record.ride_id)}" if base else ""

    async def _pictures(
        self, record: RideRecord, notice: str, items: Sequence[CaseItem]
    ) -> list[bytes]:
        is_allowed, render = has_picture, item_picture
        if notice == "passenger":
            is_allowed, render = has_passengers_picture, item_alone
        pictures = []
        for item in items[:MOST_PICTURES] if self._rules.audience(notice).picture else ():
            if is_allowed(record, item) and (
                photo := await shown_photo(self._context.blobs, record, item.after_blob_key)
            ):
                async with self._decoding:
                    pictures.append(await asyncio.to_thread(render, photo, item.seen))
        return pictures
