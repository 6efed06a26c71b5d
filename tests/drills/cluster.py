"""The drill on Kubernetes. It uses the kubeconfig that kubectl would, in a namespace of its own."""

import json
import secrets
import sys
import time
from importlib.metadata import version
from pathlib import Path

import yaml

from tests.drills.fleet import expect
from tests.drills.in_cluster import PHASE, WEBHOOK_PORT
from tests.support.tools import CHART, ROOT, ToolError, run

RELEASE = "leftbehind"
_VERSION = version("leftbehind")
_FLEET_SOURCES = ("tests/drills/in_cluster.py", "tests/drills/fleet.py", "tests/support/webhook.py")
# `tuned` has another calibration, and so another version. `broken` loads, but sees nothing.
_MAKE_MODELS = """
import shutil
from pathlib import Path
from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import SHIPPED
own = Calibration.load(SHIPPED)
tuned, broken = (Path(shutil.copytree(SHIPPED, f"/models/{name}")) for name in ("tuned", "broken"))
Calibration(own.slope, own.offset + 0.1).save(tuned)
for weights in broken.glob("*.safetensors"):
    weights.write_bytes(bytes(weights.stat().st_size))
"""


def cluster(
    folder, repository="leftbehind", tag=_VERSION, next_tag=None, per_second=2, values=None
):
    """Installs the chart and, while rides flow, upgrades it, rolls it back and deletes Redis.

    With `next_tag`, the upgrade goes to those images as well. `values` names a file of more values,
    such as a storage class.
    """
    images = [{"repository": repository, "tag": str(each)} for each in (tag, next_tag or tag)]
    own = yaml.safe_load(Path(values).read_text()) if values else {}
    namespace = Namespace(
        f"leftbehind-drill-{secrets.token_hex(3)}", f"{repository}:{tag}-cpu", own
    )
    try:
        return _drill(namespace, folder, *images, per_second)
    except (ToolError, AssertionError):
        print(namespace.kubectl("get", "pods"), namespace.kubectl("events"), file=sys.stderr)
        raise
    finally:
        run("kubectl", "delete", "namespace", namespace.name, "--wait=false")


def _drill(namespace, folder, image, next_image, per_second):
    kubectl, helm, seconds = namespace.kubectl, namespace.helm, {}
    node = namespace.make_models()
    values = {
        "image": image,
        "webhook": {"url": f"http://fleet:{WEBHOOK_PORT}/"},
        # Any storage class can share a volume among the pods of one node.
        "services": {
            name: {"nodeSelector": {"kubernetes.io/hostname": node}}
            for name in ("inference", "refine")
        },
    }
    (own_file := folder / "own.yaml").write_text(yaml.safe_dump(namespace.values))

    def upgrade(*flags, **changes):
        (file := folder / "values.yaml").write_text(yaml.safe_dump(values | changes))
        helm("upgrade", "--install", RELEASE, CHART, "-f", own_file, "-f", file, "--wait", *flags)

    def lasting():
        secret = kubectl("get", "secret", RELEASE, "-o", "jsonpath={.data}")
        return secret, kubectl("get", "pod", f"{RELEASE}-redis-0", "-o", "jsonpath={.metadata.uid}")

    def sensitivity():
        show = 'printf %s "$LEFTBEHIND_SENSITIVITY"'
        return kubectl("exec", f"deployment/{RELEASE}-refine", "--", "sh", "-c", show)

    def phase(name, act):
        print(name, file=sys.stderr)
        kubectl("exec", "fleet", "--", "sh", "-c", f"echo {name} >{PHASE}")
        start_time = time.monotonic()
        act()
        seconds[name] = round(time.monotonic() - start_time)
        # `helm --wait` returns while the old pods still linger and drain.
        namespace.await_quiet()
        time.sleep(10)

    def own_model(name):
        volume = {"persistentVolumeClaim": {"claimName": "models", "readOnly": True}}
        changed = {"sensitivity": 0.45, "workers": 3}
        return {"image": next_image, "model": {"name": name, "volume": volume}, "settings": changed}

    def try_broken_model():
        """The hook refuses it. Without the hook, the services themselves do."""
        for flags, path in (
            ([], "{.items[?(@.spec.restartPolicy=='Never')]..message}"),
            (["--no-hooks"], "{..lastState..message}"),
        ):
            try:
                upgrade("--timeout", "40s", *flags, **own_model("broken"))
            except ToolError:
                said = kubectl("get", "pods", "-o", f"jsonpath={path}")
                expect("failed its self-test" in said, f"the model failed otherwise: {said}")
            else:
                expect(False, "a broken model became ready")
        kubectl("delete", "pod", f"{RELEASE}-check")
        helm("rollback", RELEASE, "2", "--wait")

    def delete_redis():
        kubectl("delete", "pod", f"{RELEASE}-redis-0")
        kubectl("rollout", "status", f"statefulset/{RELEASE}-redis", "--timeout=5m")

    start_time = time.monotonic()
    upgrade()
    seconds["install"] = round(time.monotonic() - start_time)
    helm("test", RELEASE)
    kubectl("delete", "pod", f"{RELEASE}-test")
    for page in ("8470/login", "8471/i/style.css"):
        kubectl("exec", f"deployment/{RELEASE}-console", "--", "wget", "-qO-", f"127.0.0.1:{page}")
    at_first = lasting()
    namespace.start_fleet(per_second)
    time.sleep(15)
    phase("upgrade", lambda: upgrade(**own_model("tuned")))
    expect(sensitivity() == "0.45", "the changed settings are not in force")
    phase("broken-model", try_broken_model)
    phase("rollback", lambda: helm("rollback", RELEASE, "1", "--wait"))
    expect(not sensitivity(), "the changed settings are still in force")
    expect(lasting() == at_first, "the secrets changed, or Redis was restarted")
    phase("redis-deleted", delete_redis)
    restarts = kubectl("get", "pods", "-o", "jsonpath={..containerStatuses..restartCount}")
    figures = namespace.end_fleet()

    expect(set(restarts.split()) == {"0"}, f"containers were restarted: {restarts}")
    for name in ("steady", "upgrade", "broken-model", "rollback"):
        expect(not figures[name]["failed calls"], f"uploads failed during {name}: {figures}")
    for name, model in (("broken-model", "tuned@"), ("redis-deleted", "default@")):
        (only, *others) = figures[name]["models"]
        expect(only.startswith(model) and not others, f"the wrong model served: {figures}")
    return figures | {"seconds": seconds}


class Namespace:
    def __init__(self, name, image, values):
        self.name, self._image, self.values = name, image, values
        run("kubectl", "create", "namespace", name)
        run("kubectl", "label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")

    def kubectl(self, *arguments, **options):
        return run("kubectl", arguments[0], "--namespace", self.name, *arguments[1:], **options)

    def helm(self, *arguments):
        return run("helm", *arguments, "--namespace", self.name)

    def make_models(self):
        """Returns the node that has their volume."""
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        self._create("PersistentVolumeClaim", "models", spec=claim)
        self.kubectl("wait", "--for=create", "serviceaccount/default")
        volume = {"persistentVolumeClaim": {"claimName": "models"}}
        self._run_pod("models", ["-c", _MAKE_MODELS], "/models", volume)
        self._await_end("models")
        node = self.kubectl("get", "pod", "models", "-o", "jsonpath={.spec.nodeName}")
        self.kubectl("delete", "pod", "models")
        path = r"jsonpath={.metadata.labels.kubernetes\.io/hostname}"
        return self.kubectl("get", "node", node, "-o", path)

    def start_fleet(self, per_second):
        keys = {path: path.replace("/", ".") for path in _FLEET_SOURCES}
        sources = {key: (ROOT / path).read_text() for path, key in keys.items()}
        self._create("ConfigMap", "fleet", data=sources)
        ports = [{"port": WEBHOOK_PORT}]
        self._create("Service", "fleet", spec={"selector": {"drill": "fleet"}, "ports": ports})
        items = [{"key": key, "path": path} for path, key in keys.items()]
        variables = [
            {"name": name, "valueFrom": {"secretKeyRef": {"name": RELEASE, "key": key}}}
            for name, key in (("API_KEY", "api-key"), ("WEBHOOK_SECRET", "webhook-secret"))
        ]
        arguments = ["-m", "tests.drills.in_cluster", f"{RELEASE}-capture", str(per_second)]
        volume = {"configMap": {"name": "fleet", "items": items}}
        self._run_pod("fleet", arguments, "/drill", volume, variables)
        self.kubectl("wait", "--for=condition=Ready", "pod/fleet", "--timeout=5m")

    def end_fleet(self):
        self.kubectl("exec", "fleet", "--", "sh", "-c", f"echo end >{PHASE}")
        return json.loads(self._await_end("fleet").splitlines()[-1])

    def await_quiet(self):
        for _ in range(300):
            pods = json.loads(self.kubectl("get", "pods", "-o", "json"))["items"]
            if all(_is_settled(pod) for pod in pods):
                return
            time.sleep(1)
        expect(False, "the pods do not settle")

    def _run_pod(self, name, arguments, path, volume, variables=()):
        container = {
            "name": name,
            "image": self._image,
            "command": ["python", *arguments],
            "workingDir": path,
            "env": list(variables),
            "volumeMounts": [{"name": "own", "mountPath": path}],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
            },
        }
        security = {
            "runAsNonRoot": True,
            "fsGroup": 10001,
            "seccompProfile": {"type": "RuntimeDefault"},
        }
        spec = {
            "restartPolicy": "Never",
            "securityContext": security,
            "containers": [container],
            "volumes": [{"name": "own", **volume}],
        }
        self._create("Pod", name, spec=spec)

    def _await_end(self, pod):
        """Its output."""
        for _ in range(600):
            state = self.kubectl("get", "pod", pod, "-o", "jsonpath={.status.phase}")
            if state in ("Succeeded", "Failed"):
                break
            time.sleep(1)
        output = self.kubectl("logs", pod)
        expect(state == "Succeeded", output)
        return output

    def _create(self, kind, name, **rest):
        metadata = {"name": name, "labels": {"drill": name}}
        manifest = {"apiVersion": "v1", "kind": kind, "metadata": metadata, **rest}
        self.kubectl("create", "--filename", "-", stdin=json.dumps(manifest))


def _is_settled(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    has_failed = pod["status"]["phase"] == "Failed" and pod["metadata"]["name"] == "fleet"
    return has_failed or (
        conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]
    )
