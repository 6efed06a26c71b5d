"""The notifier service: its gRPC API, and its consumers of analyses, reviews and alerts."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from typing import Any

from leftbehind.alerts.loading import load_alerts
from leftbehind.notifier import mqtt, webhook
from leftbehind.notifier.notices import Teller
from leftbehind.notifier.people import Messenger
from leftbehind.notifier.review import Reviewer
from leftbehind.notifier.vehicles import take_search
from leftbehind.rides.deletion import rides_with_spare_photos
from leftbehind.rides.policy import Policy
from leftbehind.rides.record import current_result
from leftbehind.rides.store import get_ride
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.credentials import webhook_secret
from leftbehind.runtime.pacing import repeat
from leftbehind.runtime.rpc import CallContext
from leftbehind.runtime.service import Service
from leftbehind.runtime.settings import Settings
from leftbehind.runtime.stage import failed_in
from leftbehind.runtime.streams import NOTIFIER, REVIEWS, dry_run_feed
from leftbehind.runtime.transaction import Transaction, transact
from leftbehind.v1.notifier_pb2 import DESCRIPTOR, ReviewRideRequest, ReviewRideResponse
from leftbehind.v1.notifier_pb2_grpc import (
    NotifierServiceServicer,
    add_NotifierServiceServicer_to_server,
)
from leftbehind.v1.queue_pb2 import Job, RideReview
from leftbehind.v1.ride_pb2 import RideResult

# The caller is already waiting for the result, or else has gone.
_DRY_RUN_KEPT_SECONDS = 60
_CONCURRENCY = 8
# Well short of the fullness at which capture refuses new rides.
_CROWDED = 0.6
_FREED_AT_ONCE = 100


class NotifierServicer(NotifierServiceServicer):
    def __init__(self, context: Context, reviewer: Reviewer) -> None:
        self._redis = context.redis
        self._reviewer = reviewer

    async def ReviewRide(self, request: ReviewRideRequest, _: CallContext) -> ReviewRideResponse:
        await transact(self._redis, partial(self._reviewer.review, ride_id=request.ride_id))
        record = await get_ride(self._redis, request.ride_id)
        return ReviewRideResponse(result=current_result(record))


@asynccontextmanager
async def open_service(context: Context) -> AsyncIterator[Service]:
    settings = context.settings
    policy = Policy(
        deadline_seconds=settings.deadline_seconds,
        ride_timeout_seconds=settings.ride_timeout_seconds,
        analysis_timeout_seconds=settings.analysis_timeout_seconds,
        keep_photos_seconds=settings.keep_photos_seconds,
        keep_rides_seconds=settings.keep_rides_seconds,
        keep_people_seconds=settings.keep_people_seconds,
        retake_seconds=settings.retake_seconds,
        keep_clear_share=settings.keep_clear_share,
    )
    rules, texts = load_alerts(settings.alerts_file, settings.texts_file)
    async with AsyncExitStack() as stack:
        channels = await _fleets_channels(settings, stack)
        messenger = stack.enter_context(closing(Messenger(context, rules, texts)))
        teller = Teller(rules, makes_links=settings.link_url is not None)
        reviewer = Reviewer(context, policy, [channel.stream for channel in channels], teller)
        yield Service(
            [DESCRIPTOR.services_by_name["NotifierService"]],
            partial(add_NotifierServiceServicer_to_server, NotifierServicer(context, reviewer)),
            [*_reviews(reviewer), *channels, messenger.subscription],
            tasks=[partial(repeat, partial(_make_room, context, reviewer), context.stopping, 1)],
            problems=messenger.problems,
        )


async def _fleets_channels(
    settings: Settings, stack: AsyncExitStack
) -> list[Subscription[RideResult]]:
    """To add one, add a stream of RideResult and, here, its `fleet_deliveries`."""
    channels = []
    if settings.webhook_url is not None:
        secrets = [webhook_secret(settings)]
        if settings.old_webhook_secret is not None:
            secrets.append(settings.old_webhook_secret.get_secret_value())
        client = await stack.enter_async_context(webhook.http_client())
        channels.append(webhook.deliveries(client, str(settings.webhook_url), *secrets))
    if settings.mqtt_url is not None:
        url = settings.mqtt_url.get_secret_value()
        channels.append(await stack.enter_async_context(mqtt.deliveries(url)))
    return channels


async def _make_room(context: Context, reviewer: Reviewer) -> None:
    """Photos that are no evidence go early, so that no ride is refused for their sake."""
    if await context.blobs.fullness() > _CROWDED:
        for ride_id in await rides_with_spare_photos(context.redis, _FREED_AT_ONCE):
            await transact(context.redis, partial(reviewer.review, ride_id=ride_id, crowded=True))


def _reviews(reviewer: Reviewer) -> list[Subscription[Any]]:
    async def take_analysis(job: Job, transaction: Transaction) -> None:
        if job.HasField("ride"):
            await reviewer.review(transaction, job.ride.ride_id, job)
        elif job.HasField("search"):
            await take_search(transaction, job)
        else:
            feed = dry_run_feed(job.dry_run_id)
            transaction.publish(feed, job.analysis.result, _DRY_RUN_KEPT_SECONDS)

    async def give_up(job: Job, transaction: Transaction) -> None:
        job.analysis.CopyFrom(failed_in(NOTIFIER))
        await take_analysis(job, transaction)

    async def review(request: RideReview, transaction: Transaction) -> None:
        if request.redeliver:
            await reviewer.redeliver(transaction, request.ride_id)
        else:
            attempt = request.attempt if request.HasField("attempt") else None
            await reviewer.review(transaction, request.ride_id, attempt)

    return [
        Subscription(NOTIFIER, take_analysis, _CONCURRENCY, give_up),
        Subscription(REVIEWS, review, _CONCURRENCY),
    ]
