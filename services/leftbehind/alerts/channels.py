"""Sends one message through Apprise."""

import logging
from collections.abc import Sequence
from contextvars import ContextVar
from functools import wraps
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from requests import Response
from requests.adapters import HTTPAdapter

from leftbehind.alerts.rules import Rules
from leftbehind.contacts import Addresses
from leftbehind.runtime.errors import DeliveryError, SetupError
from leftbehind.runtime.http import retry_after_seconds

# Without a time limit, Apprise works in the caller's thread, and not in a pool that all share.
# Without image addresses, no message links to its logo on another site.
_ASSET = apprise.AppriseAsset(
    app_id="leftbehind",
    app_desc="leftbehind",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    image_path_mask=False,
    async_mode=False,
    service_timeout=0,
)
_ANYONE = Addresses("someone@example.com", "+12025550123")
_TOO_MUCH = (413, 415)
_RESPONSES: ContextVar[list[Response]] = ContextVar("responses")

# Its warnings can name a passenger's address.
logging.getLogger("apprise").propagate = False


def _keeping_responses(send: Any) -> Any:
    """Apprise says only that it failed, so Retry-After has to be read on its way in."""

    @wraps(send)
    def keeping(*arguments: Any, **named: Any) -> Response:
        response: Response = send(*arguments, **named)
        _RESPONSES.get([]).append(response)
        return response

    return keeping


HTTPAdapter.send = _keeping_responses(HTTPAdapter.send)  # type: ignore[method-assign]


def check_channels(rules: Rules) -> None:
    for name in rules.channels:
        if (service := _service(rules.url_for(name, _ANYONE))) is None:
            raise SetupError(f"the channel {name} is not a URL that Apprise can use")
        # While one of them refused an alert, the others would get it again at each retry.
        if len(service) > 1:
            raise SetupError(f"the channel {name} has several receivers: give each a channel")


def send(url: str, title: str, body: str, pictures: Sequence[bytes] = ()) -> None:
    """Blocks. Title and body are plain text, which Apprise escapes for HTML or Markdown."""
    if (service := _service(url)) is None:
        raise DeliveryError("the channel does not take this address")
    attachments = [
        AttachMemory(jpeg, f"item-{number}.jpg", "image/jpeg")
        for number, jpeg in enumerate(pictures if service.attachment_support else (), 1)
    ]
    responses: list[Response] = []
    _RESPONSES.set(responses)
    with apprise.Apprise(service, _ASSET).notify(
        body,
        # Where there are no titles, as in an SMS, it would be put in front of the body.
        title if service.title_maxlen else "",
        body_format=apprise.NotifyFormat.TEXT,
        attach=attachments or None,
    ) as outcome:
        if outcome:
            return None
    last = responses[-1] if responses else None
    wait_seconds = 0 if last is None else retry_after_seconds(last.headers.get("retry-after", ""))
    # The text may have gone out, and a picture that is refused once is refused each time.
    is_refused = any(each.ok or each.status_code in _TOO_MUCH for each in responses)
    if attachments and is_refused and not wait_seconds:
        return send(url, title, body)
    if last is not None and not last.ok:
        raise DeliveryError(f"{service.service_name} answered {last.status_code}", wait_seconds)
    raise DeliveryError(f"{service.service_name} did not answer, or refused the message")


def _service(url: str) -> Any:
    return apprise.Apprise.instantiate(url, _ASSET)
