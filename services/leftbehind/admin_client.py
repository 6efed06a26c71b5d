"""A client for the administrators' gRPC API. Like the one that it extends, it needs no extra."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from leftbehind.client import Client
from leftbehind.v1 import admin_pb2 as api
from leftbehind.v1.admin_pb2_grpc import AdminServiceStub
from leftbehind.v1.backup_pb2 import BackupEntry, BackupTotals
from leftbehind.v1.key_pb2 import Key, Role
from leftbehind.v1.status_pb2 import Status


class AdminClient(Client):
    @cached_property
    def _admin(self) -> AdminServiceStub:
        return AdminServiceStub(self._channel)

    def status(self) -> Status:
        return self._call(self._admin.GetStatus, api.GetStatusRequest()).status

    def create_key(self, role: str, vehicle_id: str = "", note: str = "") -> tuple[Key, str]:
        """The key and its secret. The role is `admin`, `fleet`, `vehicle` or `monitor`."""
        request = api.CreateKeyRequest(
            role=Role.Value(f"ROLE_{role.upper()}"), vehicle_id=vehicle_id, note=note
        )
        made = self._call(self._admin.CreateKey, request)
        return made.key, made.secret

    def rotate_key(self, key_id: str, overlap_seconds: float) -> tuple[Key, str]:
        request = api.RotateKeyRequest(id=key_id, overlap_seconds=overlap_seconds)
        made = self._call(self._admin.RotateKey, request)
        return made.key, made.secret

    def revoke_key(self, key_id: str) -> None:
        self._call(self._admin.RevokeKey, api.RevokeKeyRequest(id=key_id))

    def keys(self) -> list[Key]:
        with self._explained():
            call = self._admin.ListKeys(api.ListKeysRequest(), self._timeout, self._key)
            return [response.key for response in call]

    def dead_letters(self) -> list[api.DeadLetter]:
        with self._explained():
            request = api.ListDeadLettersRequest()
            return [
                r.letter for r in self._admin.ListDeadLetters(request, self._timeout, self._key)
            ]

    def replay_dead_letter(self, letter_id: str) -> None:
        self._call(self._admin.ReplayDeadLetter, api.ReplayDeadLetterRequest(id=letter_id))

    def drop_dead_letter(self, letter_id: str) -> None:
        self._call(self._admin.DropDeadLetter, api.DropDeadLetterRequest(id=letter_id))

    def backup(self) -> Iterator[BackupEntry]:
        with self._explained():
            for response in self._admin.Backup(api.BackupRequest(), metadata=self._key):
                yield response.entry

    def restore(self, entries: Iterable[BackupEntry]) -> BackupTotals:
        """What was added."""
        requests = (api.RestoreRequest(entry=entry) for entry in entries)
        with self._explained():
            return self._admin.Restore(requests, metadata=self._key).totals
