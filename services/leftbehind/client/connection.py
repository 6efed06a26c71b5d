"""Where a client connects, with what key, and how long it waits."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import grpc

from leftbehind.client.errors import ServerError, explained

# gRPC would look any other text up in DNS, a whole URL included.
_ADDRESS = re.compile(r"(dns:/+)?[^/\s]+:\d+|unix:.+")
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 2**26),
    # The default grows to two minutes, for which a server that is back would go unnoticed.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # A watch is silent for long, and would not notice that a router has dropped its connection.
    ("grpc.keepalive_time_ms", 60_000),
    ("grpc.http2.max_pings_without_data", 0),
)


@dataclass(frozen=True)
class Tls:
    """PEM files. Without a CA, the public ones are trusted. The other two are for mutual TLS."""

    ca_file: Path | str | None = None
    cert_file: Path | str | None = None
    key_file: Path | str | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        files = (self.ca_file, self.key_file, self.cert_file)
        try:
            # gRPC says nothing of a bad file until it fails to connect, or else aborts.
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file or self.key_file:
                context.load_cert_chain(self.cert_file or "", self.key_file or "", password=b"")
            contents = [Path(file).read_bytes() if file else None for file in files]
        except OSError as error:
            message = (
                f"cannot use {', '.join(str(file) for file in files if file)} for TLS: {error}"
            )
            raise ServerError(message, grpc.StatusCode.INVALID_ARGUMENT) from None
        return grpc.ssl_channel_credentials(*contents)


class Connection:
    def __init__(
        self,
        address: str,
        api_key: str,
        timeout_seconds: float = 120,
        tls: Tls | None = None,
        patience_seconds: float = 30,
    ) -> None:
        """`address` is capture's HOST:PORT, and `timeout_seconds` is for each try.

        A call that meets an outage or an overload is tried again for `patience_seconds`.
        """
        if not _ADDRESS.fullmatch(address):
            message = "the server's address must be HOST:PORT, such as 127.0.0.1:50051"
            raise ServerError(message, grpc.StatusCode.INVALID_ARGUMENT)
        api_key = api_key.strip()
        if not (api_key.isascii() and api_key.isprintable()):
            message = "the API key has characters that no key has"
            raise ServerError(message, grpc.StatusCode.UNAUTHENTICATED)
        self._address = address
        self._timeout = timeout_seconds
        self._patience_seconds = patience_seconds
        self._key = (("authorization", f"Bearer {api_key}"),)
        self._credentials = None if tls is None else tls.credentials()

    def _new_channel(self, library: ModuleType) -> Any:
        if self._credentials is None:
            return library.insecure_channel(self._address, _OPTIONS)
        return library.secure_channel(self._address, self._credentials, _OPTIONS)

    def _explained(self, error: grpc.RpcError, cursor: str = "") -> ServerError:
        failure = explained(error, self._address, self._timeout)
        failure.cursor = cursor
        return failure
