import json
import re

import pytest
import yaml
from cloudcoil.models.prometheus_operator.v1 import PrometheusRule, ServiceMonitor

from tests.support.chart import VARIANTS, of_kind, rendered
from tests.support.tools import ROOT, run

EVERYTHING = {"serviceMonitor": True, "alerts": True, "dashboard": True}
OURS = 'namespace="default", job="taxi-leftbehind-metrics"'
# What a healthy installation reports for an hour, and what sets off each alert in its place.
HEALTHY = {
    "store_up{}": "1x60",
    'ready_processes{component="refine"}': "1x60",
    'queue_oldest_seconds{stream="refine"}': "2x60",
    'fullness{limit="photos"}': "0.6x60",
    'calls_total{outcome="resource_exhausted"}': "0x30 9x30",
    'deciding_seconds_bucket{le="0.5"}': "0+99x60",
    'deciding_seconds_bucket{le="2.5"}': "0+100x60",
    'deciding_seconds_bucket{le="+Inf"}': "0+100x60",
    'failures_total{stream="webhook"}': "0+1x60",
    'work_seconds_count{stream="webhook"}': "0+100x60",
    'deliveries_total{receiver="sms", outcome="failed"}': "0+1x60",
    'deliveries_total{receiver="sms", outcome="delivered"}': "0+10x60",
    "dead_letters{}": "0x60",
    "faulty_cameras{}": "0x60",
    "unwatched_vehicles{}": "0x60",
    'verdicts_total{verdict="clear"}': "0+90x60",
    'verdicts_total{verdict="inconclusive"}': "0+10x60",
}
TROUBLES = {
    "Down": ("store_up{}", "1x10"),
    "StoreDown": ("store_up{}", "0x60"),
    "ServiceDown": ('ready_processes{component="refine"}', "0x60"),
    "BacklogOld": ('queue_oldest_seconds{stream="refine"}', "0+60x60"),
    "NearlyFull": ('fullness{limit="photos"}', "0.75x60"),
    "RefusingUploads": ('calls_total{outcome="resource_exhausted"}', "0+5x60"),
    "SlowVerdicts": ('deciding_seconds_bucket{le="0.5"}', "0+50x60"),
    "WebhookFailing": ('failures_total{stream="webhook"}', "0+500x60"),
    "ReceiverFailing": ('deliveries_total{receiver="sms", outcome="failed"}', "0+50x60"),
    "DeadLetters": ("dead_letters{}", "1x60"),
    "CamerasFaulty": ("faulty_cameras{}", "1x60"),
    "VehiclesUnwatched": ("unwatched_vehicles{}", "1x60"),
    "ManyInconclusive": ('verdicts_total{verdict="inconclusive"}', "0+50x60"),
}


@pytest.fixture(scope="module")
def resources():
    return rendered(monitoring=EVERYTHING)


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda file: file.stem)
def test_the_operators_resources_fit_its_schemas(variant):
    resources = rendered("-f", variant, monitoring=EVERYTHING)

    for model in (PrometheusRule, ServiceMonitor):
        (resource,) = of_kind(resources, model.__name__).values()
        # An unknown field would be dropped on the way.
        parsed = model.model_validate(resource)
        assert parsed.model_dump(by_alias=True, exclude_unset=True, mode="json") == resource


def test_each_alert_fires_on_its_own_trouble_and_none_when_all_is_well(resources, tmp_path):
    def case(changes, firing):
        series = [
            {"series": "leftbehind_" + name.replace("{", f"{{{OURS}, "), "values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        check = {
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "40m",
            "exp_samples": [
                {"labels": f'{{alertname="Leftbehind{n}"}}', "value": 1} for n in firing
            ],
        }
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    (rules,) = (each["spec"] for each in of_kind(resources, "PrometheusRule").values())
    cases = [case({}, []), *(case(dict([change]), [name]) for name, change in TROUBLES.items())]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "cases.yaml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": cases})
    )

    run("promtool", "check", "rules", tmp_path / "rules.yaml")
    run("promtool", "test", "rules", tmp_path / "cases.yaml")
    alerts = {rule["alert"] for rule in rules["groups"][0]["rules"]}
    assert alerts == {f"Leftbehind{name}" for name in TROUBLES}
    assert alerts == set(re.findall(r"Leftbehind\w+", (ROOT / "docs/operations.md").read_text()))


def test_the_dashboards_queries_parse(resources, tmp_path):
    text = of_kind(resources, "ConfigMap")["taxi-leftbehind-dashboard"]["data"]["leftbehind.json"]
    panels = json.loads(text.replace("$__rate_interval", "1m"))["panels"]
    rules = [{"record": "query", "expr": t["expr"]} for panel in panels for t in panel["targets"]]
    groups = [{"name": str(number), "rules": [rule]} for number, rule in enumerate(rules)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))

    assert f"{len(rules)} rules found" in run(
        "promtool", "check", "rules", "--lint=none", tmp_path / "rules.yaml"
    )
    assert len({(panel["gridPos"]["x"], panel["gridPos"]["y"]) for panel in panels}) == len(panels)
