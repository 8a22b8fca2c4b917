"""An endpoint on loopback, whose replies a test scripts. It speaks OpenAI's API, and Anthropic's."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    raw: bytes = b""
    at: float = field(default_factory=time.monotonic)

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


def with_usage(response, read, written):
    return Response(response.body | {"usage": {"prompt_tokens": read, "completion_tokens": written}})


def message(*blocks, stop_reason="end_turn", model="fake-model-1", **usage):
    """Anthropic's reply. A block that is text stands for a text block."""
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    body = {"type": "message", "role": "assistant", "model": model, "content": content}
    return Response(body | {"stop_reason": stop_reason, "usage": usage})


def as_anthropic(response):
    """What Anthropic would say in place of a completion or an error, so that one script serves both."""
    body = response.body if isinstance(response.body, dict) else {}
    if body.keys() == {"error"}:
        wrapped = {"type": "error", "error": {"type": "api_error"} | body["error"]}
        return Response(wrapped, response.status, response.headers)
    if body.get("object") != "chat.completion":
        return response
    [choice], usage = body["choices"], body.get("usage", {})
    reasons = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
    return message(
        *filter(None, [choice["message"]["content"]]),
        stop_reason="refusal" if choice["message"].get("refusal") else reasons[choice["finish_reason"]],
        model=body["model"],
        input_tokens=usage.get("prompt_tokens"),
        output_tokens=usage.get("completion_tokens"),
    )


class FakeLLM(ThreadingHTTPServer):
    """Set `respond` to a function from Request to Response."""

    request_queue_size = 128

    def __init__(self, *, keep_alive=False):
        super().__init__(("127.0.0.1", 0), _KeepingAlive if keep_alive else _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.models = ["fake-model-1", "fake-model-2"]
        self.respond = lambda request: verdict(correct="pass")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        sent_headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, sent_headers, json.loads(raw), raw)
        self.server.requests.append(request)
        response = self.server.respond(request)
        self._send(as_anthropic(response) if self.path.endswith("/messages") else response)

    def do_GET(self):
        models = [{"id": name, "object": "model", "type": "model"} for name in self.server.models]
        self._send(Response({"object": "list", "data": models, "has_more": False}))

    def _send(self, response):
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


class _KeepingAlive(_Handler):
    """As real endpoints do. Its connections outlast the server, which a test of an outage cannot have."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
