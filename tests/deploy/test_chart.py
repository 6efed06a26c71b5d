import base64
import json
import os
import re
from importlib.metadata import version
from unittest import mock

import pytest
import yaml

from leftbehind.names import ServiceName
from leftbehind.runtime.settings import Settings, load_settings
from leftbehind.runtime.streams import QUEUES
from tests.support.chart import VARIANTS, of_kind, pod_templates, rendered, variables
from tests.support.tools import CHART, ROOT, ToolError, run

every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=lambda file: file.stem)


def settings_of(resources, service):
    (container,) = of_kind(resources, "Deployment")[f"taxi-leftbehind-{service}"]["spec"][
        "template"
    ]["spec"]["containers"]
    with mock.patch.dict(os.environ, variables(container), clear=True):
        return load_settings(scratch_dir="/tmp")


@every_variant
def test_each_variant_lints_and_gives_each_service_settings_that_it_takes(variant):
    run("helm", "lint", "--strict", CHART, "--values", variant)
    resources = rendered("-f", variant)

    for service in ServiceName:
        assert settings_of(resources, service).api_key is not None
    for pod in pod_templates(resources):
        assert pod["spec"]["enableServiceLinks"] is False
        for container in pod["spec"]["containers"]:
            assert container["securityContext"]["readOnlyRootFilesystem"]


@every_variant
def test_every_pod_has_a_network_policy_and_every_selector_finds_a_pod(variant):
    resources = rendered("-f", variant, networkPolicy={"enabled": True}, model={"name": "s3://a/b"})
    pods = [pod["metadata"]["labels"].items() for pod in pod_templates(resources)]
    policies = [
        p["spec"]["podSelector"]["matchLabels"]
        for p in of_kind(resources, "NetworkPolicy").values()
    ]
    services = [each["spec"]["selector"] for each in of_kind(resources, "Service").values()]

    assert all(any(policy.items() <= pod for policy in policies) for pod in pods)
    assert all(any(selector.items() <= pod for pod in pods) for selector in policies + services)


def test_only_the_pods_that_need_the_outside_can_reach_it():
    def going_out(**values):
        policies = of_kind(rendered(**values), "NetworkPolicy").items()
        return {
            name.rpartition("-")[2] for name, p in policies if {} in p["spec"].get("egress", [])
        } - {"check"}

    assert going_out() == {"notifier"}
    assert going_out(cameras={"enabled": True}) == {"notifier", "capture"}
    assert going_out(model={"name": "s3://a/b"}) == {"notifier", "inference", "refine"}
    assert going_out(photos={"bucket": "s3://a"}) == set(ServiceName)


def test_the_defaults_need_no_operator_and_run_the_neural_images_only_where_needed():
    resources = rendered()
    images = {
        p["spec"]["containers"][0]["name"]: p["spec"]["containers"][0]["image"]
        for p in pod_templates(resources)
    }

    groups = {each["apiVersion"].rpartition("/")[0] for each in resources}
    assert groups == {"", "apps", "policy", "networking.k8s.io"}
    assert {name for name, image in images.items() if image.endswith("-cpu")} == {
        "inference",
        "refine",
    }
    assert images["capture"] == f"leftbehind:{version('leftbehind')}-slim"
    with_cameras = of_kind(rendered(cameras={"enabled": True}), "Deployment")
    assert "-cpu" in str(with_cameras["taxi-leftbehind-capture"])


def test_values_reach_the_services_as_they_were_typed():
    typed = {
        "max_backlog": 1_000_000,
        "keep_rides_seconds": 2_592_000,
        "detector": 'a: "$(HOME)" #',
    }
    resources = rendered("--set=settings.sensitivity=0.25", settings=typed)

    assert dict(settings_of(resources, "refine")).items() >= (typed | {"sensitivity": 0.25}).items()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"webhok": {}}, "webhok"),
        ({"settings": {"sensitivty": 0.3}}, "sensitivty"),
        ({"settings": {"sensitivity": "1.5"}}, "sensitivity"),
        ({"settings": {"api_key": "in the open"}}, "api_key"),
        ({"photos": {"bucket": "fleet-photos"}}, "bucket"),
        ({"photos": {"budgetMb": 1000}}, "at most half"),
        ({"model": {"name": "tuned"}}, "model.volume"),
        ({"settings": {"console_user_header": "X-User"}}, "needs secrets.consoleProxySecret"),
        ({"tls": {"mutual": True}}, "needs tls.enabled"),
        ({"secrets": {"existingSecret": "mine", "apiKey": "k"}}, "must be in that Secret"),
    ],
)
def test_values_that_make_no_sense_are_refused(values, words):
    with pytest.raises(ToolError, match=words):
        rendered(**values)


def test_the_alerts_files_arrive_whole_and_the_console_gets_no_channels_password():
    files = {"rules": ROOT / "examples/alerts.toml", "texts": ROOT / "examples/texts.toml"}
    flags = (f"--set-file=alerts.{name}={file}" for name, file in files.items())
    resources = rendered(*flags, ingress={"links": {"host": "found.example"}})
    notifier, console = (settings_of(resources, name) for name in ("notifier", "console"))

    rules = of_kind(resources, "Secret")["taxi-leftbehind-alerts"]["data"][
        notifier.alerts_file.name
    ]
    texts = of_kind(resources, "ConfigMap")["taxi-leftbehind-texts"]["data"][
        console.texts_file.name
    ]
    assert [base64.b64decode(rules).decode(), texts] == [f.read_text() for f in files.values()]
    assert "-alerts" not in str(of_kind(resources, "Deployment")["taxi-leftbehind-console"])
    assert notifier.link_url == "https://found.example"
    ((rule,),) = (each["spec"]["rules"] for each in of_kind(resources, "Ingress").values())
    assert [path["backend"]["service"]["port"] for path in rule["http"]["paths"]] == [
        {"name": "links"}
    ]


def test_a_tag_or_a_model_that_is_a_number_stays_as_it_was_typed():
    resources = rendered(
        image={"tag": 20270115}, model={"name": 20270116, "volume": {"emptyDir": {}}}
    )

    assert settings_of(resources, "refine").model == "/models/20270116"
    assert "leftbehind:20270115-slim" in str(resources)


def test_the_schema_knows_only_real_settings():
    schema = json.loads((CHART / "values.schema.json").read_text())

    assert schema["properties"]["settings"]["properties"].keys() <= Settings.model_fields.keys()


@pytest.mark.parametrize("release", ["7", "a.b", "x" * 53])
def test_any_release_name_gives_names_that_kubernetes_and_kuberay_take(release):
    resources = rendered("-f", CHART / "ci/large-fleet-values.yaml", release=release)

    assert all(re.fullmatch("[a-z][-a-z0-9]{0,46}", r["metadata"]["name"]) for r in resources)


def test_changed_settings_and_models_leave_redis_running():
    changed = {"settings": {"workers": 3}, "model": {"name": "s3://a/b"}, "image": {"tag": "2"}}
    before, after = (of_kind(rendered(**values), "StatefulSet") for values in ({}, changed))

    assert before == after


def test_an_upgrade_can_do_without_spare_gpus():
    def ray_service(upgrade, **values):
        resources = rendered(inference={"upgrade": upgrade, "kuberay": {"enabled": True}}, **values)
        (name,) = of_kind(resources, "RayService")
        assert settings_of(resources, "inference").inference_address == f"{name}-serve-svc:9000"
        return name

    own_ray = rendered(inference={"upgrade": "replace", "gpus": 1})
    inference = of_kind(own_ray, "Deployment")["taxi-leftbehind-inference"]["spec"]

    assert inference["strategy"]["rollingUpdate"] == {"maxSurge": 0, "maxUnavailable": 1}
    assert inference["template"]["spec"]["containers"][0]["image"].endswith("-cuda")
    assert ray_service("replace") == ray_service("replace", model={"name": "s3://a/b"})
    assert ray_service("replace") != ray_service("replace", image={"tag": "2"})
    assert ray_service("surge") == ray_service("surge", image={"tag": "2"})


def test_keda_scales_each_stage_on_the_length_of_real_streams():
    resources = rendered(autoscaling={"mode": "keda"})
    scalers = of_kind(resources, "ScaledObject") | of_kind(resources, "HorizontalPodAutoscaler")
    triggers = [
        t["metadata"] for each in scalers.values() for t in each["spec"].get("triggers", [])
    ]

    assert scalers.keys() == of_kind(resources, "Deployment").keys()
    assert not any("replicas" in each["spec"] for each in of_kind(resources, "Deployment").values())
    assert {trigger["stream"] for trigger in triggers} <= {each.key for each in QUEUES.values()}
    assert all("streamLength" in t and "consumerGroup" not in t for t in triggers)


def test_the_compose_file_is_sound_and_opens_only_loopback():
    services = yaml.safe_load(run("docker-compose", "-f", ROOT / "docker/compose.yaml", "config"))[
        "services"
    ]

    assert services.keys() == {*ServiceName, "redis"}
    assert {p["host_ip"] for each in services.values() for p in each.get("ports", [])} == {
        "127.0.0.1"
    }
    for name in ServiceName:
        with mock.patch.dict(os.environ, services[name]["environment"], clear=True):
            assert load_settings().redis_url is not None
