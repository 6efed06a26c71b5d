import base64
import json

import pytest
import yaml
from cryptography import x509

from tests.support.chart import VARIANTS, pod_templates, rendered
from tests.support.tools import CHART, ToolError, run


@pytest.fixture
def against(kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.setenv("KUBECACHEDIR", str(kubeconfig.parent))


def dry_run(resources):
    flags = ("--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")
    return run("kubectl", "apply", *flags, stdin=yaml.dump_all(resources, Dumper=yaml.CSafeDumper))


@pytest.mark.usefixtures("against")
@pytest.mark.parametrize("variant", VARIANTS, ids=lambda file: file.stem)
def test_the_server_takes_every_resource_and_admits_every_pod_as_restricted(variant):
    # test_monitoring.py checks the Prometheus operator's two.
    resources = [r for r in rendered("-f", variant) if "monitoring.coreos" not in r["apiVersion"]]
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"pod-{n}"},
            "spec": dict(pod["spec"]),
        }
        for n, pod in enumerate(pod_templates(resources))
    ]
    for pod in pods:
        # These stand for a StatefulSet's claim, and for what the cluster's owner provides.
        volumes = {
            each["name"]: each
            for each in [{"name": "data", "emptyDir": {}}, *pod["spec"]["volumes"]]
        }
        pod["spec"]["volumes"] = list(volumes.values())
        pod["spec"].pop("runtimeClassName", None)

    assert dry_run(resources + pods).count("(server dry run)") == len(resources + pods)


@pytest.mark.usefixtures("against")
def test_that_check_can_fail():
    (service,) = rendered(
        "-s", "templates/rayservice.yaml", inference={"kuberay": {"enabled": True}}
    )
    service["spec"]["rayClusterConfig"]["autoScaling"] = True

    with pytest.raises(ToolError, match="unknown field"):
        dry_run([service])
    with pytest.raises(ToolError, match="violates PodSecurity"):
        run("kubectl", "run", "as-root", "--image=any", "--dry-run=server")


@pytest.mark.usefixtures("against")
def test_generated_secrets_survive_upgrades_and_a_reinstall():
    def secrets_after(*flags):
        run("helm", "upgrade", "--install", "kept", CHART, "--set=tls.enabled=true", *flags)
        names = ("kept-leftbehind", "kept-leftbehind-tls")
        found = json.loads(run("kubectl", "get", "secrets", *names, "--output=json"))["items"]
        return {key: base64.b64decode(text) for s in found for key, text in s["data"].items()}

    first = secrets_after()
    assert secrets_after("--set=settings.sensitivity=0.3") == first
    run("helm", "uninstall", "kept")
    assert secrets_after() == first

    old_key = f"--set=secrets.oldApiKey={first['api-key'].decode()}"
    changed = secrets_after("--set=secrets.apiKey=new", old_key, "--set=tls.hosts={a.example}")
    assert {key for key in changed if changed[key] != first.get(key)} == {
        *("api-key", "old-api-key", "tls.crt", "tls.key")
    }
    authority, certificate = (
        x509.load_pem_x509_certificate(changed[k]) for k in ("ca.crt", "tls.crt")
    )
    certificate.verify_directly_issued_by(authority)
    assert secrets_after("--set=tls.hosts={a.example}") == {
        key: value for key, value in changed.items() if key != "old-api-key"
    }


@pytest.mark.usefixtures("against")
def test_a_volume_that_cannot_change_is_refused_before_anything_else_does():
    run("helm", "install", "sized", CHART)

    with pytest.raises(ToolError, match="must stay as it was installed, with size 8Gi"):
        run("helm", "upgrade", "sized", CHART, "--set=redis.storage.size=16Gi")
    assert len(json.loads(run("helm", "history", "sized", "--output=json"))) == 1


@pytest.mark.usefixtures("against")
def test_an_upgrade_goes_through_after_the_operator_has_rewritten_its_rayservice():
    upgrade = ("helm", "upgrade", "--install", "ray", CHART, "--set=inference.kuberay.enabled=true")
    run(*upgrade)
    service = json.loads(run("kubectl", "get", "rayservice/ray-leftbehind-ray", "--output=json"))
    service["spec"]["rayClusterConfig"]["workerGroupSpecs"][0]["scaleStrategy"] = {}
    run("kubectl", "replace", "--filename=-", stdin=json.dumps(service))

    run(*upgrade, "--set=image.tag=next", "--force-conflicts")

    assert "next-cuda" in run("kubectl", "get", "rayservice/ray-leftbehind-ray", "--output=json")
