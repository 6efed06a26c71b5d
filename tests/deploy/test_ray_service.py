"""The chart's Serve configuration on a real Ray, with the inference service in front of it."""

import subprocess
import sys

import pytest

from tests.support.chart import of_kind, rendered
from tests.support.tools import CHART
from tests.support.up import environment, without_network

# In a network namespace of its own, because Serve's proxies listen on every interface.
SCRIPT = """
import asyncio, sys
import yaml
from leftbehind.inference.cluster import ray_cluster
from leftbehind.inference.replicas import PairFailedError, Replicas, through_proxy
from leftbehind.preprocess.stage import preprocess
from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.settings import Settings
from leftbehind.samples import sample_pair
from leftbehind.vision.pair import PhotoPair

before, after = sample_pair("bag")
analysis = preprocess(PhotoPair(before, after))

async def main():
    async with through_proxy("127.0.0.1:9000", "the-key") as call:
        replicas = Replicas(call)
        for _ in range(360):
            try:
                await replicas.check()
                break
            except OutageError:
                await asyncio.sleep(0.5)
        afters = [after, b"no photo", after.ljust(2**25, b"\\0")]
        calls = [replicas.analyse(analysis, before, photo) for photo in afters]
        good, bad, large = await asyncio.gather(*calls, return_exceptions=True)
        assert good.candidates and good == large, (good, large)
        assert isinstance(bad, PairFailedError) and "INTERNAL" in str(bad), bad
        assert replicas.model_version.startswith("default@")
    async with through_proxy("127.0.0.1:9000", "another") as call:
        (refusal,) = await asyncio.gather(Replicas(call).check(), return_exceptions=True)
        assert isinstance(refusal, OutageError) and "UNAUTHENTICATED" in str(refusal), refusal

with ray_cluster(Settings()):
    from ray import serve
    from ray.serve.schema import ServeDeploySchema

    config = ServeDeploySchema.model_validate(yaml.safe_load(sys.argv[1]))
    serve.start(grpc_options=config.grpc_options.model_dump())
    serve.context._get_global_client().deploy_apps(config)
    asyncio.run(main())
"""


@pytest.mark.usefixtures("network_namespaces")
def test_pairs_reach_the_replicas_through_the_proxy_and_only_with_the_key():
    resources = rendered("-f", CHART / "ci/locked-down-values.yaml")
    (service,) = of_kind(resources, "RayService").values()

    done = subprocess.run(
        without_network([sys.executable, "-c", SCRIPT, service["spec"]["serveConfigV2"]]),
        env=environment(inference_key="the-key"),
        capture_output=True,
        text=True,
        timeout=600,
    )

    assert done.returncode == 0, done.stderr
