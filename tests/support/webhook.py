import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from standardwebhooks.webhooks import Webhook

API_KEY = "test-key"
AUTHORIZED = {"authorization": f"Bearer {API_KEY}"}
WEBHOOK_SECRET = "whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw=="


@dataclass(frozen=True)
class Delivery:
    headers: dict[str, str]
    body: bytes
    status: int

    @property
    def event(self) -> dict[str, Any]:
        return self.signed_with(WEBHOOK_SECRET)

    def signed_with(self, secret: str) -> dict[str, Any]:
        """The event. Raises unless the signature holds."""
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingTCPServer):
    """A webhook receiver that keeps every attempt, and answers with `status`."""

    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, address: tuple[str, int] = ("127.0.0.1", 0)) -> None:
        super().__init__(address, _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/hook"
        self.status, self.headers = 204, {}
        self.deliveries: list[Delivery] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def take(self, delivery: Delivery) -> None:
        self.deliveries.append(delivery)

    def about(self, ride_id: str) -> list[Delivery]:
        return [d for d in self.deliveries if json.loads(d.body)["subject"] == ride_id]


class _Handler(BaseHTTPRequestHandler):
    server: Receiver

    def do_POST(self) -> None:
        body, status = self.rfile.read(int(self.headers["content-length"])), self.server.status
        self.server.take(Delivery(dict(self.headers), body, status))
        self.send_response_only(status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
