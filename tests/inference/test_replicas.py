import asyncio

from leftbehind.inference.replicas import Replicas
from leftbehind.runtime.errors import OutageError
from leftbehind.runtime.pacing import repeat
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.inference_pb2 import FindChangesResponse


async def test_a_pair_that_kills_the_only_replica_is_blamed_and_its_batch_is_not():
    is_alive = True

    async def call(request):
        nonlocal is_alive
        is_alive &= request.after != b"deadly"
        await asyncio.sleep(0)
        if not is_alive:
            raise ConnectionError
        return FindChangesResponse()

    async def outcomes():
        nonlocal is_alive
        is_alive = True
        await replicas.check()
        calls = [replicas.analyse(Analysis(), b"before", after) for after in (b"fine", b"deadly")]
        return [type(each) for each in await asyncio.gather(*calls, return_exceptions=True)]

    replicas = Replicas(call)

    assert await outcomes() == [OutageError, OutageError]
    assert await outcomes() == [Analysis, ConnectionError]


async def test_a_long_queue_fails_nothing_while_answers_come_and_silence_does(monkeypatch):
    monkeypatch.setattr("leftbehind.inference.replicas._CALL_SECONDS", 1)
    monkeypatch.setattr("leftbehind.inference.replicas.CHECK_SECONDS", 0.1)
    one_at_a_time = asyncio.Lock()

    async def call(request):
        if request.after == b"stuck":
            await asyncio.Event().wait()
        async with one_at_a_time:
            await asyncio.sleep(0.05)
        return FindChangesResponse()

    replicas = Replicas(call)
    await replicas.check()
    calls = [replicas.analyse(Analysis(), b"", after) for after in [b"fine"] * 30 + [b"stuck"]]

    pinging = asyncio.create_task(repeat(replicas.check, is_over := asyncio.Event(), 0.1))
    async with asyncio.timeout(60):
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
    is_over.set()
    await pinging

    assert [type(each) for each in outcomes] == [Analysis] * 30 + [TimeoutError]
