"""A fleet's end of the webhook, as small as it can be: check the signature, keep the event."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

Event = dict[str, Any]


@contextmanager
def webhook_receiver(secret: str) -> Iterator[tuple[str, queue.Queue[Event]]]:
    """Gives its URL, and the queue on which it puts each event that is properly signed."""
    events: queue.Queue[Event] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            try:
                events.put(Webhook(secret).verify(body, dict(self.headers)))
            except WebhookVerificationError:
                self.send_response_only(HTTPStatus.UNAUTHORIZED)
                self.send_header("content-length", "0")
            else:
                self.send_response_only(HTTPStatus.NO_CONTENT)
            self.end_headers()

    # Not HTTPServer, which looks its own name up in DNS.
    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/", events
        finally:
            server.shutdown()
