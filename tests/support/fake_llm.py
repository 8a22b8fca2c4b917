"""An OpenAI-compatible endpoint on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def material(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, *, finish_reason="stop", model="fake-model-1", **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": content, **message}}
    return Response({"object": "chat.completion", "model": model, "choices": [choice]})


def verdict(**labels):
    reply = {
        name: {"quote": "", "explanation": f"Looks like {label}.", "label": label}
        for name, label in labels.items()
    }
    return completion(json.dumps(reply))


def error(status, message, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response({"error": {"message": message}}, status, named)


class FakeLLM(ThreadingHTTPServer):
    """Set `respond` to a function from Request to Response."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.respond = lambda request: verdict(correct="pass")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.requests.append(request)
        response = self.server.respond(request)
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": len(text.encode()),
        } | response.headers
        # The caller may have been killed on purpose.
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
