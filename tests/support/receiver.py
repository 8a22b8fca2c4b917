"""A receiver of webhooks on loopback."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from accounts.webhooks.addresses import add_webhook
from accounts.webhooks.deliveries import deliver_next, due_deliveries

TOKEN = "T0-b1-pathsecret"


@dataclass(frozen=True)
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Gives `answers` in turn, and then 200. Each is a status, or `hang`, `drip`, `endless` or `drop`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/{TOKEN}"
        self.posts, self.answers, self.released = [], [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.released.set()
        self.shutdown()
        self.server_close()

    def listen(self, name="team", format="json", **options):
        webhook, self.secret = add_webhook(name=name, url=self.url, format=format, **options)
        return webhook

    def told(self, kind):
        return [post.json["data"] for post in self.posts if post.json.get("type") == kind]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        answer = receiver.answers.pop(0) if receiver.answers else 200
        receiver.posts.append(Post(self.path, dict(self.headers), body))
        with suppress(OSError):
            if answer == "hang":
                receiver.released.wait(60)
            elif answer in ("drip", "endless"):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n" + (b"\r\n" if answer == "endless" else b"Slow: "))
                while not receiver.released.wait(0.02):
                    self.wfile.write(b"x")
            elif answer != "drop":
                self.send_response(answer)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(f"Cannot POST {self.path}".encode())

    def log_message(self, *arguments):
        pass


def deliver_all():
    while delivery := due_deliveries().first():
        deliver_next(delivery.webhook_id)
