"""What the four analysis services share: one function behind both an RPC and a stream."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import cv2
import grpc
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from leftbehind.results import inconclusive
from leftbehind.runtime.blobs.base import Blobs, MissingBlobError
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.rpc import CallContext
from leftbehind.runtime.service import Service
from leftbehind.runtime.streams import PREPROCESS, STAGES, Stream
from leftbehind.runtime.transaction import Transaction
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.result_pb2 import REASON_ANALYSIS_FAILED, REASON_PHOTO_MISSING
from leftbehind.vision.pair import PhotoPair

# Takes what is known so far, the before photo and the after photo.
Analyse = Callable[[Analysis, bytes, bytes], Awaitable[Analysis]]
# Does a stage's work without the photos, or gives None.
Shortcut = Callable[[Analysis], Analysis | None]


class StageRequest(Protocol):
    before: bytes
    after: bytes

    @property
    def analysis(self) -> Analysis: ...


def in_thread(step: Callable[[Analysis, PhotoPair], Analysis]) -> Analyse:
    """Keeps pixel work off the event loop, which must go on renewing leases."""
    return lambda analysis, before, after: asyncio.to_thread(
        step, analysis, PhotoPair(before, after)
    )


def stage_service(
    context: Context,
    api: FileDescriptor,
    source: Stream[Job],
    analyse: Analyse,
    concurrency: int,
    finish: Callable[[Analysis], Analysis] = lambda analysis: analysis,
    shortcut: Shortcut | None = None,
) -> Service:
    """`api` has one service with one call, which takes a StageRequest and returns an analysis.

    `finish` sees every analysis that leaves the stage, those that came settled included.
    """
    cv2.setNumThreads(context.settings.threads)
    (service,) = api.services_by_name.values()
    (method,) = service.methods
    request_type = GetMessageClass(method.input_type)
    response_type: Any = GetMessageClass(method.output_type)

    async def answer(request: StageRequest, _: CallContext) -> Any:
        if request.analysis.HasField("result"):
            return response_type(analysis=finish(request.analysis))
        before, after = request.before, request.after
        await admit_photo(before, "before")
        await admit_photo(after, "after")
        if source != PREPROCESS and len(request.analysis.after_to_before) != 9:
            raise RefusedError("the request needs the analysis that the stage before returned")
        return response_type(analysis=finish(await analyse(request.analysis, before, after)))

    call = grpc.unary_unary_rpc_method_handler(
        answer, request_type.FromString, response_type.SerializeToString
    )
    handler = grpc.method_handlers_generic_handler(service.full_name, {method.name: call})
    return Service(
        [service],
        lambda server: server.add_generic_rpc_handlers([handler]),
        [_relay(source, analyse, finish, shortcut, context.blobs, concurrency)],
    )


def _relay(
    source: Stream[Job],
    analyse: Analyse,
    finish: Callable[[Analysis], Analysis],
    shortcut: Shortcut | None,
    blobs: Blobs,
    concurrency: int,
) -> Subscription[Job]:
    """Passes every job on: analysed, or else inconclusive, but never dropped."""
    later_streams = STAGES[STAGES.index(source) + 1 :]

    def pass_on(job: Job, analysis: Analysis, transaction: Transaction) -> None:
        job.analysis.CopyFrom(finish(analysis))
        transaction.send(later_streams[0], job)

    async def handle(job: Job, transaction: Transaction) -> None:
        is_settled = job.analysis.HasField("result")
        pass_on(job, job.analysis if is_settled else await analysed(job), transaction)

    async def analysed(job: Job) -> Analysis:
        if shortcut is not None and (outcome := shortcut(job.analysis)) is not None:
            return outcome
        try:
            before = await blobs.get(job.before_blob_key)
            after = await blobs.get(job.after_blob_key)
        except MissingBlobError:
            detail = "a photo is gone from the photo store"
            return Analysis(result=inconclusive(REASON_PHOTO_MISSING, detail))
        return await analyse(job.analysis, before, after)

    async def give_up(job: Job, transaction: Transaction) -> None:
        pass_on(job, failed_in(source), transaction)

    return Subscription(source, handle, concurrency, give_up, later_streams=later_streams)


def failed_in(stream: Stream[Job]) -> Analysis:
    detail = f"the {stream.name} service kept failing on these photos"
    return Analysis(result=inconclusive(REASON_ANALYSIS_FAILED, detail))
