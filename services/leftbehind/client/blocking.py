"""The client for code that waits."""

import time
from collections.abc import Callable, Iterator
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


def _method(make: Callable[P, Call[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(client: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return client._make(make(*arguments, **named))

    return calls.named_after(make, method)


class Client(Connection):
    """Threads can share one."""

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def watch(self, cursor: str = "") -> Iterator[tuple[RideResult, str]]:
        """Every verdict after the cursor, each with its own. Empty means from this call on.

        After a break it goes on from the last verdict that it gave.
        """
        patience = Patience(self._patience_seconds)

        def connect(cursor: str) -> tuple[Any, str]:
            call = calls.watch(cursor)
            stream = call.bound(self._channel.unary_stream)(call.request, metadata=self._key)
            # The server sends this once it has fixed where the watch starts.
            start = calls.cursor_in(stream.initial_metadata())
            if start:
                patience.restore()
            return stream, start or cursor

        def results(stream: Any, cursor: str) -> Iterator[tuple[RideResult, str]]:
            while True:
                try:
                    for answer in stream:
                        cursor = answer.cursor
                        yield answer.result, cursor
                except grpc.RpcError as error:
                    time.sleep(patience.pause_after(self._explained(error, cursor)))
                finally:
                    stream.cancel()
                stream, cursor = connect(cursor)

        stream, cursor = connect(cursor)
        # "Now" must not come to mean the end of an outage that this call has returned in.
        while not cursor:
            time.sleep(patience.pause_after(self._explained(stream.exception())))
            stream, cursor = connect(cursor)
        return results(stream, cursor)

    @cached_property
    def _channel(self) -> grpc.Channel:
        channel: grpc.Channel = self._new_channel(grpc)
        return channel

    def _make(self, call: Call[T], patience_seconds: float | None = None) -> T:
        patience = Patience(
            self._patience_seconds if patience_seconds is None else patience_seconds
        )
        method = call.bound(self._channel.unary_unary)
        while True:
            try:
                return call.read(method(call.request, self._timeout, self._key))
            except grpc.RpcError as error:
                time.sleep(patience.pause_after(call.blame(self._explained(error))))
