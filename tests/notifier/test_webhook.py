import socket

import pytest
from standardwebhooks.webhooks import Webhook

from leftbehind.notifier import webhook
from leftbehind.runtime.credentials import webhook_secret
from leftbehind.runtime.http import retry_after_seconds
from leftbehind.runtime.settings import Settings
from leftbehind.v1.ride_pb2 import RideResult
from tests.support.webhook import WEBHOOK_SECRET


async def deliver(url, secret):
    async with webhook.http_client() as client:
        subscription = webhook.deliveries(client, url, secret)
        await subscription.handle(RideResult(ride_id="r", event_id="e"), None)


@pytest.mark.parametrize(
    ("secret", "keys"),
    [
        (WEBHOOK_SECRET, [WEBHOOK_SECRET]),
        ("test-secret", ["test-secret", b"test-secret"]),
        ("swordfish", [b"swordfish"]),
        ("pässword", ["pässword".encode()]),
    ],
)
async def test_any_secret_signs_as_a_receiver_could_read_it(receiver, secret, keys):
    await deliver(receiver.url, webhook_secret(Settings(webhook_secret=secret)))

    (delivery,) = receiver.deliveries
    assert len(delivery.headers["webhook-signature"].split()) == len(keys)
    for key in keys:
        assert Webhook(key).verify(delivery.body, delivery.headers)["subject"] == "r"


async def test_a_receiver_that_never_answers_is_reported(monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)

    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        with pytest.raises(webhook.DeliveryError, match=r"did not answer \(TimeoutError\)"):
            await deliver(url, WEBHOOK_SECRET)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("", 0),
        ("soon", 0),
        ("-5", 0),
        ("nan", 0),
        ("1e99", 86400),
        ("Thu, 01 Jan 1970 00:00 GMT", 0),
    ],
)
def test_a_retry_after_that_makes_no_sense_does_no_harm(header, seconds):
    assert retry_after_seconds(header) == seconds
