import json

import jsonschema

from leftbehind.results import inconclusive
from leftbehind.v1.result_pb2 import REASON_TOO_DARK, Item, PairResult
from tests.support.fleet import PHONE
from tests.support.tools import ROOT


async def test_the_published_description_is_the_servers(fleet):
    served = (await fleet.api.get("../openapi.json")).json()

    assert served == json.loads((ROOT / "docs/openapi.json").read_text()), (
        "Save /openapi.json as docs/openapi.json"
    )


async def test_it_describes_real_requests_and_answers_to_the_last_field(fleet):
    described = (await fleet.api.get("../openapi.json")).json()
    for schema in described["components"]["schemas"].values():
        schema["additionalProperties"] = False

    def check(instance, part):
        schema = part["content"]["application/json"]["schema"]
        jsonschema.validate(instance, schema | {"components": described["components"]})

    async def call(method, path, body=None, status="200"):
        names = {"ride": "r", "vehicle": "cab-7", "camera": "left"}
        answer = await fleet.api.request(method, path.format(**names), json=body)
        operation = described["paths"][f"/v1/{path}"][method]
        if body is not None:
            check(body, operation["requestBody"])
        assert str(answer.status_code)[0] == status[0]
        check(answer.json(), operation["responses"][status])
        return answer.json()

    await call("get", "rides/{ride}", status="4XX")
    opening = {
        "vehicle_id": "cab-7",
        "cameras": ["left"],
        "contact": {"sms": "1"},
        "ride_number": 4,
    }
    await call("put", "rides/{ride}", opening)
    await fleet.photograph(PairResult(verdict=PHONE.verdict, items=PHONE.items, known=[Item()]))
    for ride in "abc":
        await fleet.open(ride=ride)
        await fleet.photograph(inconclusive(REASON_TOO_DARK, "night"), ride=ride)
        await fleet.alerts()

    assert (await call("get", "rides/{ride}"))["drivers_things"]
    assert (await call("get", "results"))["results"]
    assert (await call("get", "camera-faults"))["cameras"]
    zones = {"zones": [{"name": "window", "corners": [[0, 0], [0.2, 0], [0, 0.2]]}]}
    await call("put", "vehicles/{vehicle}/cameras/{camera}/zones", zones)
    await call("put", "vehicles/{vehicle}/cameras/{camera}/source", {"url": "http://127.0.0.1:9"})
