"""What the inference service needs of any back end. The settings say which to hold to it.

A program of its own, because a private Ray cluster changes the environment for good.
"""

import asyncio

from prometheus_client import REGISTRY

from leftbehind.inference.replicas import PairFailedError
from leftbehind.inference.service import open_replicas
from leftbehind.inference.stage import find_changes, load_first_look
from leftbehind.preprocess.stage import preprocess
from leftbehind.results import box_of
from leftbehind.runtime.settings import load_settings
from leftbehind.samples import dimmed_pair, sample_pair
from leftbehind.vision.pair import PhotoPair


def boxes(analysis):
    return [box_of(each.region) for each in analysis.candidates if each.region.confidence > 0.5]


async def main():
    local = load_first_look(compiled=False)
    pairs = [sample_pair("phone"), dimmed_pair(), sample_pair("bag")]
    jobs = [(preprocess(PhotoPair(*pair)), *pair) for pair in pairs]
    expected = find_changes([(job[0], PhotoPair(*job[1:])) for job in jobs], local)

    async with open_replicas(load_settings()) as replicas:
        await replicas.check()
        assert replicas.model_version == local.version

        burst = jobs * 6
        burst.insert(12, (*jobs[0][:2], b"not a photo"))
        calls = [replicas.analyse(*job) for job in burst]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)

        failure = outcomes.pop(12)
        assert isinstance(failure, PairFailedError), failure
        assert "after photo" in str(failure)
        for found, wanted in zip(outcomes, expected * 6, strict=True):
            assert found.result == wanted.result
            assert all(a.iou(b) > 0.85 for a, b in zip(boxes(found), boxes(wanted), strict=True))
        batches = "leftbehind_batch_size_bucket"
        at_most = {n: REGISTRY.get_sample_value(batches, {"le": f"{n}.0"}) for n in (4, 8)}
        assert at_most[4] < at_most[8] == 18, at_most

        analysis, before, after = jobs[2]
        assert boxes(await replicas.analyse(analysis, before, after.ljust(2**25, b"\0")))


asyncio.run(main())
