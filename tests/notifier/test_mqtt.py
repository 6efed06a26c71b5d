import json

import pytest

from leftbehind.notifier import mqtt
from leftbehind.runtime.errors import SetupError
from tests.support.desk import found
from tests.support.fleet import CLEAR
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import eventually


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


async def cause_logged(desk):
    return next(d.cause for d in (await desk.record()).case.deliveries if d.receiver == "mqtt")


async def test_the_broker_gets_the_webhooks_event_under_its_vehicle_and_verdict(desk_with, broker):
    messages = broker.subscribe("cabs/+/items")
    async with desk_with(mqtt_url=broker.url()) as desk:
        await desk.ride(CLEAR, "clear")
        await desk.ride(found("phone"), vehicle_id="cab+7")
        await eventually(lambda: messages and desk.fleet.receiver.about("r"))

    (message,) = messages
    assert (message.topic, message.qos) == ("cabs/cab%2B7/items", 1)
    assert message.payload == desk.fleet.receiver.about("r")[0].body


async def test_an_alert_waits_for_a_broker_that_is_down_and_the_webhook_does_not(desk_with, broker):
    messages = broker.subscribe("cabs/#")
    async with desk_with(mqtt_url=broker.url()) as desk:
        broker.stop()
        await desk.ride(found("phone"))
        (delivery,) = await eventually(lambda: desk.fleet.receiver.deliveries)
        assert await eventually(lambda: cause_logged(desk)) == "the broker does not answer"

        broker.start()
        await eventually(lambda: messages)

    assert json.loads(messages[0].payload)["id"] == delivery.event["id"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ({"topic": "elsewhere"}, "the broker refused the message: Not authorized"),
        ({"password": "wrong"}, "the broker refused the connection: Not authorized"),
    ],
)
async def test_what_the_broker_refuses_does_not_pass_for_delivered(desk_with, broker, url, cause):
    async with desk_with(mqtt_url=broker.url(**url)) as desk:
        await desk.ride(found("phone"))

        assert await eventually(lambda: cause_logged(desk)) == cause
        assert ("mqtt", "waiting") in await desk.deliveries("verdict")


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1", "mqtt://127.0.0.1/cabs/#", "mqtt://u:hunter2/x@127.0.0.1", "mqtt://"],
)
async def test_a_bad_address_is_refused_and_not_quoted(url):
    with pytest.raises(SetupError, match="mqtt_url must be") as refusal:
        async with mqtt.deliveries(url):
            pass

    assert "hunter2" not in str(refusal.value)
