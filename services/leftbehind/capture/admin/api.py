"""The administrators' gRPC calls."""

from collections.abc import AsyncIterator

from leftbehind.capture.admin.backup import backup
from leftbehind.capture.admin.dead_letters import dead_letters, end_dead_letter
from leftbehind.capture.admin.examples import examples
from leftbehind.capture.admin.restore import restore
from leftbehind.capture.admin.status import read_status
from leftbehind.runtime.context import Context
from leftbehind.runtime.errors import RefusedError
from leftbehind.runtime.ids import check_id
from leftbehind.runtime.keys import Keys, is_valid
from leftbehind.runtime.logs import log
from leftbehind.runtime.rpc import CALLER, CallContext
from leftbehind.runtime.users import Users
from leftbehind.v1 import admin_pb2 as api
from leftbehind.v1.admin_pb2_grpc import AdminServiceServicer
from leftbehind.v1.key_pb2 import ROLE_VEHICLE, Key, Role

MAX_NOTE_CHARACTERS = 200
MAX_OVERLAP_SECONDS = 366 * 86400


class AdminServicer(AdminServiceServicer):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._keys = Keys(context.redis, context.settings.confirming_replicas)
        self._users = Users(context.redis, context.settings.confirming_replicas)

    async def GetStatus(self, _: api.GetStatusRequest, __: CallContext) -> api.GetStatusResponse:
        return api.GetStatusResponse(status=await read_status(self._context))

    async def CreateKey(
        self, request: api.CreateKeyRequest, _: CallContext
    ) -> api.CreateKeyResponse:
        if not request.role or request.role not in Role.values():
            raise RefusedError("the role must be admin, fleet, vehicle or monitor")
        if (request.role == ROLE_VEHICLE) != bool(request.vehicle_id):
            raise RefusedError("a vehicle key needs a vehicle id, and no other key takes one")
        if len(request.note) > MAX_NOTE_CHARACTERS or not request.note.isprintable():
            raise RefusedError(
                f"the note must be one line of at most {MAX_NOTE_CHARACTERS} characters"
            )
        vehicle_id = request.vehicle_id and check_id(request.vehicle_id, "vehicle id")
        rights = Key(role=request.role, vehicle_id=vehicle_id, note=request.note)
        key, secret = await self._keys.create(rights)
        _audit("made a key", made=key.id)
        return api.CreateKeyResponse(key=key, secret=secret)

    async def RotateKey(
        self, request: api.RotateKeyRequest, _: CallContext
    ) -> api.RotateKeyResponse:
        if not 0 <= request.overlap_seconds <= MAX_OVERLAP_SECONDS:
            raise RefusedError("the overlap must be from nothing to a year")
        key, secret = await self._keys.rotate(request.id, request.overlap_seconds)
        _audit("rotated a key", replaced=request.id, made=key.id)
        return api.RotateKeyResponse(key=key, secret=secret)

    async def RevokeKey(
        self, request: api.RevokeKeyRequest, _: CallContext
    ) -> api.RevokeKeyResponse:
        await self._keys.revoke(request.id)
        _audit("revoked a key", revoked=request.id)
        return api.RevokeKeyResponse()

    async def ListKeys(
        self, _: api.ListKeysRequest, __: CallContext
    ) -> AsyncIterator[api.ListKeysResponse]:
        async for stored in self._keys.every():
            if is_valid(stored.key):
                yield api.ListKeysResponse(key=stored.key)

    async def SetUser(self, request: api.SetUserRequest, _: CallContext) -> api.SetUserResponse:
        user = await self._users.set_password(request.name, request.password)
        _audit("set a user's password", user=user.name)
        return api.SetUserResponse()

    async def RemoveUser(
        self, request: api.RemoveUserRequest, _: CallContext
    ) -> api.RemoveUserResponse:
        await self._users.remove(request.name)
        _audit("removed a user", user=request.name)
        return api.RemoveUserResponse()

    async def ListUsers(self, _: api.ListUsersRequest, __: CallContext) -> api.ListUsersResponse:
        names = [user.name async for user in self._users.every() if user.password_scrypt]
        return api.ListUsersResponse(names=names)

    async def ListExamples(
        self, _: api.ListExamplesRequest, __: CallContext
    ) -> AsyncIterator[api.ListExamplesResponse]:
        _audit("began to read the examples")
        async for example in examples(self._context):
            yield api.ListExamplesResponse(example=example)

    async def ListDeadLetters(
        self, _: api.ListDeadLettersRequest, __: CallContext
    ) -> AsyncIterator[api.ListDeadLettersResponse]:
        async for letter in dead_letters(self._context.redis):
            yield api.ListDeadLettersResponse(letter=letter)

    async def ReplayDeadLetter(
        self, request: api.ReplayDeadLetterRequest, _: CallContext
    ) -> api.ReplayDeadLetterResponse:
        await end_dead_letter(self._context.redis, request.id, replay=True)
        _audit("replayed a dead letter", letter=request.id)
        return api.ReplayDeadLetterResponse()

    async def DropDeadLetter(
        self, request: api.DropDeadLetterRequest, _: CallContext
    ) -> api.DropDeadLetterResponse:
        await end_dead_letter(self._context.redis, request.id, replay=False)
        _audit("dropped a dead letter", letter=request.id)
        return api.DropDeadLetterResponse()

    async def Backup(
        self, _: api.BackupRequest, __: CallContext
    ) -> AsyncIterator[api.BackupResponse]:
        _audit("began a backup")
        async for entry in backup(self._context):
            yield api.BackupResponse(entry=entry)

    async def Restore(
        self, requests: AsyncIterator[api.RestoreRequest], _: CallContext
    ) -> api.RestoreResponse:
        _audit("began a restore")
        totals = await restore(self._context, (request.entry async for request in requests))
        return api.RestoreResponse(totals=totals)


def _audit(event: str, **details: str) -> None:
    log.info(event, key=CALLER.get().id, **details)
