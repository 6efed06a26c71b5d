"""A client for the administrators' gRPC API. Like the one that it extends, it needs no extra."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import grpc
from google.protobuf.message import Message

from leftbehind.client import Client
from leftbehind.client.calls import Call
from leftbehind.v1 import admin_pb2 as api
from leftbehind.v1.admin_pb2_grpc import AdminServiceStub
from leftbehind.v1.backup_pb2 import BackupEntry, BackupTotals
from leftbehind.v1.example_pb2 import Example
from leftbehind.v1.key_pb2 import Key, Role
from leftbehind.v1.status_pb2 import Status


class AdminClient(Client):
    """Its own calls are tried once, since a key that is made twice is two keys."""

    def status(self) -> Status:
        status: Status = self._once(api.GetStatusRequest()).status
        return status

    def create_key(self, role: str, vehicle_id: str = "", note: str = "") -> tuple[Key, str]:
        """The key and its secret. The role is `admin`, `fleet`, `vehicle` or `monitor`."""
        request = api.CreateKeyRequest(
            role=Role.Value(f"ROLE_{role.upper()}"), vehicle_id=vehicle_id, note=note
        )
        made = self._once(request)
        return made.key, made.secret

    def rotate_key(self, key_id: str, overlap_seconds: float) -> tuple[Key, str]:
        request = api.RotateKeyRequest(id=key_id, overlap_seconds=overlap_seconds)
        made = self._once(request)
        return made.key, made.secret

    def revoke_key(self, key_id: str) -> None:
        self._once(api.RevokeKeyRequest(id=key_id))

    def keys(self) -> list[Key]:
        with self._streaming():
            call = self._admin.ListKeys(api.ListKeysRequest(), self._timeout, self._key)
            return [response.key for response in call]

    def set_user(self, name: str, password: str) -> None:
        self._once(api.SetUserRequest(name=name, password=password))

    def remove_user(self, name: str) -> None:
        self._once(api.RemoveUserRequest(name=name))

    def users(self) -> list[str]:
        return list(self._once(api.ListUsersRequest()).names)

    def examples(self) -> Iterator[Example]:
        with self._streaming():
            for response in self._admin.ListExamples(api.ListExamplesRequest(), metadata=self._key):
                yield response.example

    def dead_letters(self) -> list[api.DeadLetter]:
        with self._streaming():
            request = api.ListDeadLettersRequest()
            return [
                r.letter for r in self._admin.ListDeadLetters(request, self._timeout, self._key)
            ]

    def replay_dead_letter(self, letter_id: str) -> None:
        self._once(api.ReplayDeadLetterRequest(id=letter_id))

    def drop_dead_letter(self, letter_id: str) -> None:
        self._once(api.DropDeadLetterRequest(id=letter_id))

    def backup(self) -> Iterator[BackupEntry]:
        with self._streaming():
            for response in self._admin.Backup(api.BackupRequest(), metadata=self._key):
                yield response.entry

    def restore(self, entries: Iterable[BackupEntry]) -> BackupTotals:
        """What was added."""
        requests = (api.RestoreRequest(entry=entry) for entry in entries)
        with self._streaming():
            return self._admin.Restore(requests, metadata=self._key).totals

    @cached_property
    def _admin(self) -> AdminServiceStub:
        return AdminServiceStub(self._channel)

    def _once(self, request: Message) -> Any:
        return self._make(Call(request, lambda answer: answer), patience_seconds=0)

    @contextmanager
    def _streaming(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self._explained(error) from None
