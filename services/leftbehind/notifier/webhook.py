"""Delivers a verdict as a CloudEvent, signed as Standard Webhooks says."""

import asyncio
from contextlib import aclosing, suppress
from datetime import UTC, datetime

import httpx
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from leftbehind.notifier.events import CONTENT_TYPE, cloud_event
from leftbehind.notifier.receivers import fleet_deliveries
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.errors import DeliveryError
from leftbehind.runtime.http import retry_after_seconds
from leftbehind.runtime.settings import WEBHOOK_SECRET_PREFIX
from leftbehind.runtime.streams import WEBHOOK
from leftbehind.v1.ride_pb2 import RideResult

TIMEOUT_SECONDS = 15


def http_client() -> httpx.AsyncClient:
    # With a transport of its own, httpx ignores proxy variables: alerts go only to the URL.
    return httpx.AsyncClient(transport=httpx.AsyncHTTPTransport(), timeout=None)


def _signers(secret: str) -> list[Webhook]:
    """A receiver may decode a plain word as base64, as the standard's libraries do, or take its
    bytes as they are. The header is a list, so it gets a signature for each reading."""
    signers = []
    with suppress(ValueError, EmptyWebhookSecretError):
        signers.append(Webhook(secret))
    if not (signers and secret.startswith(WEBHOOK_SECRET_PREFIX)):
        signers.append(Webhook(secret.encode()))
    return signers


def deliveries(client: httpx.AsyncClient, url: str, *secrets: str) -> Subscription[RideResult]:
    """Signs with every secret, so that a receiver can change over to a new one in its own time."""
    signers = [signer for secret in secrets for signer in _signers(secret)]

    async def deliver(ride: RideResult) -> None:
        body, now = cloud_event(ride), datetime.now(UTC)
        signatures = (signer.sign(ride.event_id, now, body.decode()) for signer in signers)
        headers = {
            "content-type": CONTENT_TYPE,
            "user-agent": "leftbehind",
            "webhook-id": ride.event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(signatures),
        }
        # Messages leave out the URL, which may hold a token.
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                request = client.build_request("POST", url, content=body, headers=headers)
                response = await client.send(request, stream=True)
        except (httpx.HTTPError, TimeoutError) as error:
            raise DeliveryError(f"the webhook did not answer ({type(error).__name__})") from None
        await _discard_body(response)
        if not response.is_success:
            wait_seconds = retry_after_seconds(response.headers.get("retry-after", ""))
            raise DeliveryError(f"the webhook answered {response.status_code}", wait_seconds)

    return fleet_deliveries(WEBHOOK, deliver)


async def _discard_body(response: httpx.Response) -> None:
    """A connection is reused only once its answer is read. An endless answer is cut off."""
    with suppress(TimeoutError, httpx.HTTPError):
        async with aclosing(response), asyncio.timeout(1):
            async for _ in response.aiter_raw():
                pass
