"""A real SMTP server, and an HTTP one that stands where an SMS gateway would."""

import json
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Event, Thread

from aiosmtpd.controller import Controller

from leftbehind.bench.processes import free_ports


class MailServer:
    def __init__(self):
        (self.port,) = free_ports(1)
        self.mails, self.refusals, self.is_refusing = [], 0, False
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")

    def __enter__(self):
        self._controller.ready_timeout = 60
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def channel(self, to="{email}"):
        return f"mailto://127.0.0.1:{self.port}?from=lost@fleet.example&to={to}"

    def to(self, address):
        return [mail for recipients, mail in self.mails if address in recipients]

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802 - aiosmtpd names it.
        if self.is_refusing:
            self.refusals += 1
            return "451 try again later"
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return "250 OK"


def text_of(mail, kind="plain"):
    return mail.get_body([kind]).get_content().replace("\r\n", "\n")


def pictures_in(mail):
    return [part.get_content() for part in mail.walk() if part.get_content_type() == "image/jpeg"]


class Gateway(ThreadingTCPServer):
    """Keeps the path and the JSON of each call. It answers only while `answering` is set."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.status, self.headers, self.answering = [], 200, {}, Event()
        self.answering.set()
        self.channel = f"json://127.0.0.1:{self.server_address[1]}/sms/{{phone}}?rto=170"
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls.append((self.path, body))
        self.server.answering.wait()
        self.send_response_only(self.server.status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
