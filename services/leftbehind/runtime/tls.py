"""The certificate that a process's servers show. A renewed one is taken up with no restart."""

import ssl
from contextlib import suppress
from pathlib import Path

import grpc

from leftbehind.runtime.errors import SetupError
from leftbehind.runtime.logs import log
from leftbehind.runtime.settings import Settings


class Certificate:
    def __init__(self, cert_file: Path, key_file: Path, client_ca_file: Path | None) -> None:
        self._files = (cert_file, key_file, client_ca_file)
        self._is_mutual = client_ca_file is not None
        self._contents: list[bytes | None] = []
        try:
            self._load()
        except ssl.SSLError as error:
            names = ", ".join(str(file) for file in self._files if file is not None)
            raise SetupError(f"{names} must be PEM files that belong together: {error}") from None

    @classmethod
    def of(cls, settings: Settings) -> "Certificate | None":
        if settings.tls_cert_file is None or settings.tls_key_file is None:
            return None
        return cls(settings.tls_cert_file, settings.tls_key_file, settings.tls_client_ca_file)

    def grpc_credentials(self) -> grpc.ServerCredentials:
        return grpc.dynamic_ssl_server_credentials(
            self._for_grpc, lambda: self._for_grpc, self._is_mutual
        )

    def http_context(self, mutual: bool) -> ssl.SSLContext:
        def use_newest(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
            connection.context = self._for_http

        context = self._new_context()
        context.verify_mode = ssl.CERT_REQUIRED if mutual and self._is_mutual else ssl.CERT_NONE
        context.sni_callback = use_newest
        return context

    async def renew(self) -> None:
        # Files that are only half replaced are tried again next time.
        with suppress(OSError):
            if self._load():
                log.info("certificate renewed")

    def _load(self) -> bool:
        contents = [file.read_bytes() if file else None for file in self._files]
        if contents == self._contents:
            return False
        self._for_http = self._new_context()
        cert, key, client_ca = self._contents = contents
        assert cert is not None
        assert key is not None
        self._for_grpc = grpc.ssl_server_certificate_configuration([(key, cert)], client_ca)
        return True

    def _new_context(self) -> ssl.SSLContext:
        cert_file, key_file, client_ca_file = self._files
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(cert_file, key_file, password=b"")
        if client_ca_file is not None:
            context.load_verify_locations(client_ca_file)
        return context
