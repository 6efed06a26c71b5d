"""Publishes each verdict to an MQTT 5 broker, and counts it delivered once that has taken it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from leftbehind.notifier.events import CONTENT_TYPE, cloud_event
from leftbehind.notifier.receivers import fleet_deliveries
from leftbehind.results import verdict_name
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.errors import DeliveryError, SetupError
from leftbehind.runtime.streams import MQTT
from leftbehind.v1.ride_pb2 import RideResult

TIMEOUT_SECONDS = 15
_CONNECTING_SECONDS = 2
_PORTS = {"mqtt": 1883, "mqtts": 8883}


@asynccontextmanager
async def deliveries(url: str) -> AsyncIterator[Subscription[RideResult]]:
    broker = _Broker(url)
    broker.client.loop_start()
    try:
        yield fleet_deliveries(MQTT, broker.publish)
    finally:
        broker.client.disconnect()
        await asyncio.to_thread(broker.client.loop_stop)


class _Broker:
    """paho's own thread connects and reconnects. aiomqtt would hide that a message was refused."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or _PORTS[parts.scheme]
            self._prefix = unquote(parts.path).strip("/") or "leftbehind"
            if parts.scheme not in _PORTS or parts.query or {*"+#\0"} & {*self._prefix, *url[-1]}:
                raise ValueError
            self.client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5)
            self.client.connect_async(parts.hostname or "", port)
        except (ValueError, KeyError):
            raise SetupError(
                "mqtt_url must be mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC] or mqtts://..., with "
                "any / ? # in the password percent-encoded, and no + or # in the topic"
            ) from None
        if parts.username:
            self.client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            self.client.tls_set()
        self.client.reconnect_delay_set(1, 5)
        self._connected = asyncio.Event()
        self._obstacle = "the broker does not answer"
        self._answers: dict[int, asyncio.Future[ReasonCode]] = {}
        later = asyncio.get_running_loop().call_soon_threadsafe

        def call(handle: Any, *arguments: Any) -> None:
            later(handle, *arguments)

        self.client.on_connect = lambda _c, _u, _f, code, _p: call(self._on_connect, code)
        self.client.on_disconnect = lambda *_: call(self._connected.clear)
        self.client.on_publish = lambda _c, _u, mid, code, _p: call(self._on_answer, mid, code)

    async def publish(self, ride: RideResult) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._connected.wait(), _CONNECTING_SECONDS)
        # Otherwise paho would queue it, beside each of its retries.
        if not self._connected.is_set():
            raise DeliveryError(self._obstacle)
        # In a topic, + is a wildcard.
        vehicle = ride.vehicle_id.replace("+", "%2B") or "_"
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.ContentType = CONTENT_TYPE
        topic = f"{self._prefix}/{vehicle}/{verdict_name(ride.verdict)}"
        mid = self.client.publish(topic, cloud_event(ride), qos=1, properties=properties).mid
        self._answers[mid] = answer = asyncio.get_running_loop().create_future()
        try:
            code = await asyncio.wait_for(answer, TIMEOUT_SECONDS)
        except TimeoutError:
            raise DeliveryError("the broker did not acknowledge the message") from None
        finally:
            del self._answers[mid]
        if code.is_failure:
            raise DeliveryError(f"the broker refused the message: {code}")

    def _on_connect(self, code: ReasonCode) -> None:
        if code.is_failure:
            self._obstacle = f"the broker refused the connection: {code}"
        else:
            self._obstacle = "the broker does not answer"
            self._connected.set()

    def _on_answer(self, mid: int, code: ReasonCode) -> None:
        if (answer := self._answers.get(mid)) is not None and not answer.done():
            answer.set_result(code)
