"""Zones, sources, the driver's things across cameras, and cameras' faults."""

import json

import numpy as np
import pytest

from leftbehind.results import inconclusive
from leftbehind.v1.result_pb2 import (
    REASON_BLURRED,
    REASON_TOO_DARK,
    VERDICT_CLEAR,
    Item,
    PairResult,
)
from leftbehind.vision.sketch import sketch
from tests.support.cabins import pixels
from tests.support.fleet import CLEAR, OCCUPIED

CAMERA = "vehicles/cab-7/cameras/left"
WINDOW = {"name": "window", "corners": [[0, 0], [0.2, 0], [0.2, 0.4]]}
DARK, BLURRED = inconclusive(REASON_TOO_DARK, "night"), inconclusive(REASON_BLURRED, "smear")
AIMED, RELIT = sketch(pixels("sun-moved", "before")), sketch(pixels("sun-moved", "after"))
TURNED = sketch(np.roll(pixels("sun-moved", "after"), 200, axis=1))


async def test_zones_travel_with_each_pair_of_their_camera(fleet):
    answer = await fleet.api.put(f"{CAMERA}/zones", json={"zones": [WINDOW]})
    await fleet.open(["left", "right"])

    jobs = [await fleet.photograph(CLEAR, camera) for camera in ("left", "right")]

    assert answer.json()["cameras"][0]["zones"] == [WINDOW]
    assert [[zone.name for zone in job.analysis.setup.zones] for job in jobs] == [["window"], []]


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ([{"corners": [[0, 0], [640, 0], [0, 480]]}], "not pixels"),
        ([{"corners": [[0, 0], [1, 1]]}], "3 to 64 corners"),
        ([{"corners": [[0, 0, 1], [1], [0, 1]]}], "corners.0"),
        ([{"corners": [[0, 0], [1, 0], [1, 1], [0, 1]]}], "hide too much"),
        ([WINDOW | {"name": "a\nb"}], "one line"),
        ([WINDOW] * 17, "at most 16"),
    ],
)
async def test_bad_zones_are_explained_and_change_nothing(fleet, zones, cause):
    answer = await fleet.api.put(f"{CAMERA}/zones", json={"zones": zones})

    assert (answer.status_code, cause in answer.json()["error"]) == (400, True)
    assert (await fleet.api.get("vehicles/cab-7")).status_code == 404


async def test_only_an_administrator_sets_a_source_and_nobody_reads_its_password(fleet, capfd):
    source = {"url": "rtsp://admin:hunter2@127.0.0.1:9/live?token=hunter2"}
    for role, vehicle, may_read in (("fleet", "", 200), ("vehicle", "cab-8", 403)):
        _, secret = await fleet.call("create_key", role, vehicle)
        key = {"authorization": f"Bearer {secret}"}
        assert (
            await fleet.api.put(f"{CAMERA}/source", json=source, headers=key)
        ).status_code == 403
        assert (await fleet.api.delete(CAMERA, headers=key)).status_code == 403
        answer = await fleet.api.put(f"{CAMERA}/source", json=source)
        assert (await fleet.api.get("vehicles/cab-7", headers=key)).status_code == may_read
    a_file = await fleet.api.put(f"{CAMERA}/source", json={"url": "/videos/hunter2.mp4"})

    assert answer.json()["cameras"][0]["source"] == "rtsp://127.0.0.1:9"
    assert a_file.status_code == 400
    assert "hunter2" not in answer.text + a_file.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(("sightings", "verdict"), [(1, "clear"), (2, "items")])
async def test_one_of_the_drivers_things_explains_one_sighting(fleet, sightings, verdict):
    known = PairResult(verdict=VERDICT_CLEAR, known=[Item(label="bag", known_as="lunch")])
    await fleet.open(["left", "right"])
    await fleet.photograph(known, "left")
    await fleet.photograph(known if sightings == 2 else CLEAR, "right")

    (alert,) = await fleet.alerts()

    assert alert["verdict"] == verdict
    quiet = [(thing["name"], thing["camera"]) for thing in alert["drivers_things"]]
    assert (quiet, len(alert["items"])) == (([("lunch", "left")], 0) if sightings == 1 else ([], 2))


async def faults_after(fleet, *rides):
    """Each ride is a finding and a sketch."""
    for finding, seen in rides:
        ride = f"r{len(fleet.receiver.deliveries)}"
        await fleet.open(ride=ride)
        await fleet.upload(ride=ride)
        fleet.last_job = await fleet.analyse(finding, seen)
        await fleet.alerts()
    return [camera["fault"] for camera in (await fleet.api.get("camera-faults")).json()["cameras"]]


@pytest.mark.parametrize(("finding", "fault"), [(DARK, "dark"), (BLURRED, "blurred")])
async def test_three_bad_rides_in_a_row_are_a_fault_until_a_good_one(fleet, finding, fault):
    bad, good = (finding, AIMED), (CLEAR, AIMED)
    assert await faults_after(fleet, bad, bad, good, bad, (OCCUPIED, AIMED), bad) == []
    assert await faults_after(fleet, bad) == [fault]

    (listed,) = json.loads((await fleet.command("camera", "faults", "--json")).stdout)
    assert (listed["vehicle_id"], listed["camera"]) == ("cab-7", "left")
    assert "leftbehind_faulty_cameras 1.0" in (await fleet.api.get("../metrics")).text
    assert await faults_after(fleet, good) == []


@pytest.mark.parametrize("remedy", ["turned back", "zones drawn again"])
async def test_a_camera_that_was_knocked_between_rides_is_askew_and_its_zones_stale(fleet, remedy):
    await fleet.api.put(f"{CAMERA}/zones", json={"zones": [WINDOW]})
    assert await faults_after(fleet, (CLEAR, AIMED), *[(CLEAR, RELIT)] * 3) == []
    assert await faults_after(fleet, *[(CLEAR, TURNED)] * 3, (DARK, TURNED)) == ["askew"]
    assert fleet.last_job.analysis.setup.zones_are_stale

    if remedy == "zones drawn again":
        await fleet.api.put(f"{CAMERA}/zones", json={"zones": [WINDOW]})
    now = TURNED if remedy == "zones drawn again" else AIMED

    assert await faults_after(fleet, *[(CLEAR, now)] * 4) == []
    assert not fleet.last_job.analysis.setup.zones_are_stale
