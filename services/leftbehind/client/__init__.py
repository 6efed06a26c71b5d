"""Clients for capture's gRPC API. They need no extra, and import neither PyTorch nor Ray."""

from leftbehind.client.awaiting import AsyncClient
from leftbehind.client.blocking import Client
from leftbehind.client.connection import Tls
from leftbehind.client.errors import ServerError

__all__ = ["AsyncClient", "Client", "ServerError", "Tls"]
