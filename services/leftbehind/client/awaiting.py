"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import grpc

from leftbehind.client import calls
from leftbehind.client.calls import Call
from leftbehind.client.connection import Connection
from leftbehind.client.errors import Patience
from leftbehind.v1.ride_pb2 import RideResult

P = ParamSpec("P")
T = TypeVar("T")


def _method(
    make: Callable[P, Call[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(client: "AsyncClient", /, *arguments: P.args, **named: P.kwargs) -> T:
        return await client._make(make(*arguments, **named))

    return calls.named_after(make, method)


class AsyncClient(Connection):
    """The tasks of one event loop can share one."""

    compare = _method(calls.compare)
    open_ride = _method(calls.open_ride)
    start_ride = _method(calls.start_ride)
    end_ride = _method(calls.end_ride)
    cancel_ride = _method(calls.cancel_ride)
    add_photo = _method(calls.add_photo)
    get_ride = _method(calls.get_ride)
    list_results = _method(calls.list_results)
    redeliver_ride = _method(calls.redeliver_ride)
    item_picture = _method(calls.item_picture)
    erase_ride = _method(calls.erase_ride)
    get_vehicle = _method(calls.get_vehicle)
    delete_vehicle = _method(calls.delete_vehicle)
    set_driver = _method(calls.set_driver)
    set_zones = _method(calls.set_zones)
    set_camera_source = _method(calls.set_camera_source)
    delete_camera = _method(calls.delete_camera)
    camera_faults = _method(calls.camera_faults)
    add_thing = _method(calls.add_thing)
    thing_picture = _method(calls.thing_picture)
    delete_thing = _method(calls.delete_thing)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close(None)

    async def watch(self, cursor: str = "") -> AsyncIterator[tuple[RideResult, str]]:
        """As `Client.watch`. Empty means from when this has been awaited."""
        patience = Patience(self._patience_seconds)

        async def connect(cursor: str) -> tuple[Any, str]:
            call = calls.watch(cursor)
            stream = call.bound(self._channel.unary_stream)(call.request, metadata=self._key)
            start = calls.cursor_in(await stream.initial_metadata())
            if start:
                patience.restore()
            return stream, start or cursor

        async def results(stream: Any, cursor: str) -> AsyncIterator[tuple[RideResult, str]]:
            while True:
                try:
                    async for answer in stream:
                        cursor = answer.cursor
                        yield answer.result, cursor
                except grpc.RpcError as error:
                    await asyncio.sleep(patience.pause_after(self._explained(error, cursor)))
                finally:
                    stream.cancel()
                stream, cursor = await connect(cursor)

        stream, cursor = await connect(cursor)
        while not cursor:
            try:
                await stream.read()
            except grpc.RpcError as error:
                await asyncio.sleep(patience.pause_after(self._explained(error)))
            stream, cursor = await connect(cursor)
        return results(stream, cursor)

    @cached_property
    def _channel(self) -> grpc.aio.Channel:
        """Made at first use, since a channel belongs to the loop that it is made in."""
        channel: grpc.aio.Channel = self._new_channel(grpc.aio)
        return channel

    async def _make(self, call: Call[T]) -> T:
        patience = Patience(self._patience_seconds)
        method = call.bound(self._channel.unary_unary)
        while True:
            try:
                answer = await method(call.request, timeout=self._timeout, metadata=self._key)
                return call.read(answer)
            except grpc.RpcError as error:
                await asyncio.sleep(patience.pause_after(call.blame(self._explained(error))))
