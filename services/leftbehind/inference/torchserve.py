"""Calls a TorchServe that has loaded an archive from `leftbehind export`."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import httpx

from leftbehind.inference.replicas import Call, PairFailedError
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.v1.inference_pb2 import FindChangesRequest, FindChangesResponse

# TorchServe takes an empty body for no request at all, so a ping carries one field.
PING = FindChangesRequest(analysis=Analysis()).SerializeToString()


def key_in(key_file: Path) -> str:
    try:
        return str(json.loads(key_file.read_bytes())["inference"]["key"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = type(error).__name__
        raise PairFailedError(f"{key_file} does not hold TorchServe's keys ({cause})") from None


@asynccontextmanager
async def through_torchserve(url: str, key_file: Path | None) -> AsyncIterator[Call]:
    """`url` is the model's, such as http://HOST:8080/predictions/leftbehind."""
    headers = {"content-type": "application/octet-stream"}
    # With a transport of its own, httpx ignores proxy variables: photos go only to the URL.
    transport = httpx.AsyncHTTPTransport(limits=httpx.Limits(max_connections=None))
    async with httpx.AsyncClient(transport=transport, headers=headers, timeout=None) as client:

        async def call(request: FindChangesRequest) -> FindChangesResponse:
            body = request.SerializeToString()
            # Each start of TorchServe makes a new key, and pings follow every failure.
            if key_file is not None and not (body and "authorization" in client.headers):
                client.headers["authorization"] = f"Bearer {key_in(key_file)}"
            try:
                reply = await client.post(url, content=body or PING)
            except httpx.HTTPError as error:
                raise PairFailedError(f"TorchServe did not answer ({error!r})") from None
            if not reply.is_success:
                cause = " ".join(reply.text.split())[:300]
                raise PairFailedError(f"TorchServe answered {reply.status_code}: {cause}")
            response = FindChangesResponse.FromString(reply.content)
            # Protobuf reads much that was never meant for it, such as another model's answer.
            if not (response.analysis.model or response.analysis.HasField("result")):
                raise PairFailedError("that model is not an archive from `leftbehind export`")
            return response

        yield call
