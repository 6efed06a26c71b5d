from dataclasses import replace

import pytest

from leftbehind.results import inconclusive
from leftbehind.runtime.blobs.base import new_blob_key
from leftbehind.runtime.consumer import Retries
from leftbehind.runtime.stage import stage_service
from leftbehind.runtime.streams import INFERENCE, WATERSHED
from leftbehind.v1 import result_pb2 as results
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.watershed_pb2 import DESCRIPTOR
from tests.support.redis_server import queued, send
from tests.support.services import consuming
from tests.support.waiting import eventually


@pytest.fixture
async def job(context):
    job = Job(dry_run_id="x", before_blob_key=new_blob_key(), after_blob_key=new_blob_key())
    await context.blobs.put(job.before_blob_key, b"old")
    await context.blobs.put(job.after_blob_key, b"new")
    return job


async def relayed(context, job, analyse):
    (relay,) = stage_service(context, DESCRIPTOR, WATERSHED, analyse, 1).subscriptions
    await send(context.redis, WATERSHED, job)
    async with consuming(context, replace(relay, retries=Retries(attempts=1))):
        (passed_on,) = await eventually(lambda: queued(context.redis, INFERENCE))
    assert passed_on.dry_run_id == job.dry_run_id
    return passed_on.analysis


async def fail(*_):
    raise RuntimeError


async def test_a_stage_may_change_the_analysis_in_place(context, job):
    async def analyse(analysis, before, after):
        analysis.model = (before + after).decode()
        return analysis

    job.analysis.width = 7

    assert await relayed(context, job, analyse) == Analysis(width=7, model="oldnew")


async def test_a_settled_job_passes_without_its_photos(context):
    job = Job(analysis=Analysis(result=inconclusive(results.REASON_TOO_DARK, "night")))

    assert await relayed(context, job, fail) == job.analysis


async def test_a_stage_that_keeps_failing_makes_the_pair_inconclusive(context, job):
    result = (await relayed(context, job, fail)).result

    assert result.verdict == results.VERDICT_INCONCLUSIVE
    assert result.reason == results.REASON_ANALYSIS_FAILED


async def test_a_lost_photo_makes_the_pair_inconclusive(context, job):
    await context.blobs.delete(job.after_blob_key)

    assert (await relayed(context, job, fail)).result.reason == results.REASON_PHOTO_MISSING
