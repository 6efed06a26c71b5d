import json
import re

import yaml

from tests.support.tools import CHART, run

VARIANTS = sorted((CHART / "ci").glob("*-values.yaml"))


def rendered(*flags, release="taxi", **values):
    text = run("helm", "template", release, CHART, *flags, "--values=-", stdin=json.dumps(values))
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


def of_kind(resources, kind):
    """By name."""
    return {each["metadata"]["name"]: each for each in resources if each["kind"] == kind}


def pod_templates(resources):
    """Those that Kubernetes or KubeRay would make pods of."""
    for each in resources:
        if each["kind"] == "Pod":
            yield each
        elif each["kind"] in ("Deployment", "StatefulSet"):
            yield each["spec"]["template"]
        elif each["kind"] == "RayService":
            cluster = each["spec"]["rayClusterConfig"]
            for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
                yield group["template"]


def variables(container):
    """As the process would see them, with a stand-in for each secret that must be there."""
    return {
        each["name"]: re.sub(r"\$\$", "$", each["value"])
        if "value" in each
        else "a-long-enough-secret"
        for each in container["env"]
        if "value" in each or not each["valueFrom"]["secretKeyRef"].get("optional")
    }
