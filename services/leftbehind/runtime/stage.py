"""What the four analysis services share: one function behind both an RPC and a stream."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import cv2
import grpc
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message_factory import GetMessageClass

from leftbehind.results import inconclusive
from leftbehind.runtime.blobs import Blobs, MissingBlobError
from leftbehind.runtime.consumer import Subscription
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.rpc import CallContext
from leftbehind.runtime.service import Context, Service
from leftbehind.runtime.streams import PREPROCESS, Stream
from leftbehind.runtime.transaction import Transaction
from leftbehind.runtime.uploads import admit_photo
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.queue_pb2 import Job
from leftbehind.v1.result_pb2 import REASON_ANALYSIS_FAILED, REASON_PHOTO_MISSING
from leftbehind.vision.pair import PhotoPair

# Takes what is known so far, the before photo and the after photo.
Analyse = Callable[[Analysis, bytes, bytes], Awaitable[Analysis]]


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
    target: Stream[Job],
    analyse: Analyse,
    concurrency: int,
) -> Service:
    """`api` has one service with one call, which takes a StageRequest and returns an analysis."""
    cv2.setNumThreads(context.settings.threads)
    (service,) = api.services_by_name.values()
    (method,) = service.methods
    request_type = GetMessageClass(method.input_type)
    response_type: Any = GetMessageClass(method.output_type)

    async def answer(request: StageRequest, _: CallContext) -> Any:
        if request.analysis.HasField("result"):
            return response_type(analysis=request.analysis)
        before, after = request.before, request.after
        await admit_photo(before, "before")
        await admit_photo(after, "after")
        if source != PREPROCESS and len(request.analysis.after_to_before) != 9:
            raise RefusedError("the request needs the analysis that the stage before returned")
        return response_type(analysis=await analyse(request.analysis, before, after))

    call = grpc.unary_unary_rpc_method_handler(
        answer, request_type.FromString, response_type.SerializeToString
    )
    handler = grpc.method_handlers_generic_handler(service.full_name, {method.name: call})
    return Service(
        service,
        lambda server: server.add_generic_rpc_handlers([handler]),
        [_relay(source, target, analyse, context.blobs, concurrency)],
    )


def _relay(
    source: Stream[Job], target: Stream[Job], analyse: Analyse, blobs: Blobs, concurrency: int
) -> Subscription[Job]:
    """Passes every job on: analysed, or else inconclusive, but never dropped."""

    async def handle(job: Job, transaction: Transaction) -> None:
        if not job.analysis.HasField("result"):
            job.analysis.CopyFrom(await analysed(job))
        transaction.send(target, job)

    async def analysed(job: Job) -> Analysis:
        try:
            before = await blobs.get(job.before_blob_key)
            after = await blobs.get(job.after_blob_key)
        except MissingBlobError:
            detail = "a photo is gone from the photo store"
            return Analysis(result=inconclusive(REASON_PHOTO_MISSING, detail))
        return await analyse(job.analysis, before, after)

    async def give_up(job: Job, transaction: Transaction) -> None:
        detail = f"the {source.name} service kept failing on these photos"
        job.analysis.result.CopyFrom(inconclusive(REASON_ANALYSIS_FAILED, detail))
        transaction.send(target, job)

    return Subscription(source, handle, concurrency, give_up)
