import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import grpc
import httpx
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.drills.fleet import rides
from tests.drills.local import installation, settled_status
from tests.support.tools import CHART, ROOT, run
from tests.support.up import leftbehind
from tests.support.waiting import until
from tests.support.webhook import API_KEY, AUTHORIZED


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, _context):
        for source in request.resource_spans:
            (service,) = (a.value for a in source.resource.attributes if a.key == "service.name")
            for scope in source.scope_spans:
                self.spans += [(service.string_value, span) for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()


@pytest.fixture(scope="module")
def collector():
    server, collector = grpc.server(ThreadPoolExecutor(2)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(None)


@pytest.fixture(scope="module")
def up(tmp_path_factory, collector):
    """After twenty rides, with 25 pairs."""
    with installation(tmp_path_factory.mktemp("up"), otlp_endpoint=collector.url) as (up, fleet):
        # In one vehicle, searches for what an earlier ride left would add pairs.
        fleet.send_flat_out((replace(ride, vehicle=ride.id) for ride in rides()), 20)
        fleet.check()
        settled_status(up)
        yield up


@pytest.fixture(scope="module")
def page(up):
    return httpx.get(f"{up.http}/metrics", headers=AUTHORIZED).text


def test_one_page_has_the_metrics_of_all_six_services(page):
    def total(name, **labels):
        samples = (s for family in text_string_to_metric_families(page) for s in family.samples)
        return sum(
            sample.value
            for sample in samples
            if sample.name == f"leftbehind_{name}" and labels.items() <= sample.labels.items()
        )

    assert [total("verdicts_total", verdict=name) for name in ("clear", "items")] == [17, 2]
    assert total("verdicts_total", reason="lens_covered") == 1
    for stream in ("preprocess", "watershed", "inference", "refine", "notifier"):
        assert total("work_seconds_count", stream=stream) == 25
    assert total("batch_size_count") == 24
    assert total("deciding_seconds_count") == 20
    assert total("calls_total", outcome="ok") >= 70
    assert (total("ready_processes"), total("queue_messages"), total("store_up")) == (6, 0, 1)
    assert "ride-" not in page
    run("promtool", "check", "metrics", stdin=page)


@pytest.mark.parametrize(
    "file",
    [CHART / "files/alerts.yaml", CHART / "files/dashboard.yaml", ROOT / "docs/monitoring.md"],
)
def test_every_series_that_is_asked_for_exists(page, file):
    asked = set(re.findall(r"leftbehind_\w+", file.read_text()))

    assert asked
    assert asked <= set(re.findall(r"leftbehind_\w+", page))


def test_each_ride_is_one_trace_through_every_service(up, collector):
    until(lambda: sum(span.name in ("ride", "webhook") for _, span in collector.spans) == 40)
    (root,) = (
        span
        for _, span in collector.spans
        if any(attribute.value.string_value == "ride-3" for attribute in span.attributes)
    )

    def path_to_the_alert():
        spans = {s.span_id: (name, s) for name, s in collector.spans if s.trace_id == root.trace_id}
        (span_id,) = (s.span_id for _, s in spans.values() if s.name == "webhook")
        path = []
        while span_id in spans:
            service, span = spans[span_id]
            path.append((service.removeprefix("leftbehind-"), span.name))
            span_id = span.parent_span_id
        return not span_id and path[::-1]

    assert until(path_to_the_alert) == [
        ("notifier", "ride"),
        ("capture", "add after photo"),
        *((name, name) for name in ("preprocess", "watershed", "inference", "refine", "notifier")),
        ("notifier", "webhook"),
    ]
    assert len({span.trace_id for _, span in collector.spans}) == 20


def test_status_shows_the_model_that_every_result_names(up):
    done = leftbehind("status", "--json", server=up.grpc, api_key=API_KEY)
    models = {p["service"]: p["model"] for p in json.loads(done.stdout)["processes"] if p["model"]}
    covered = httpx.get(f"{up.http}/v1/rides/ride-9", headers=AUTHORIZED).json()

    assert done.returncode == 0
    assert (covered["reason"], covered["model"][:8]) == ("lens_covered", "default@")
    assert models == {"inference": covered["model"], "refine": covered["model"]}
    assert API_KEY not in up.output.read_text()
