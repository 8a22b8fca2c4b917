"""Calls to Jurat's API, with the standard library alone."""

import http.client
import json
import urllib.error
import urllib.request
import uuid
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any
from urllib.parse import urlencode

from jurat_client.command import pairs
from jurat_client.errors import ApiError, NoReply

PAGE_SIZE = 500


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Following one would turn a POST into a GET, and could hand the token to another host."""

    def redirect_request(self, *arguments: Any, **keywords: Any) -> None:
        return None


class Api:
    """Paths are relative to `root`, and end with a slash. Keyword arguments become the query."""

    def __init__(self, root: str, token: str, timeout: float) -> None:
        self.root, self._token, self._timeout = root, token, timeout

    def get(self, path: str = "", **query: Any) -> Any:
        return self.send("GET", path, **query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self.send("POST", path, body, **query)

    def send(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        """The reply's JSON, or None where it has none."""
        content = None if body is None else json.dumps(body).encode()
        return json.loads(self._request(method, path, query, content, "application/json") or "null")

    def rows(self, path: str, **filters: Any) -> Iterator[dict[str, Any]]:
        """All of a list, a page at a time."""
        for number in count(1):
            page = self.get(path, **{"page_size": PAGE_SIZE, **filters, "page": number})
            yield from page["results"]
            if not page["next"]:
                return

    def download(self, path: str, **query: Any) -> bytes:
        return self._request("GET", path, query, None, "application/json")

    def _post_form(
        self, path: str, files: Mapping[str, tuple[str, bytes]], fields: Mapping[str, Any], **query: Any
    ) -> Any:
        boundary = uuid.uuid4().hex
        parts = [(f'name="{name}"', text.encode()) for name, text in _as_texts(fields)]
        for name, (file_name, content) in files.items():
            safe_name = "".join("_" if letter in '"\\\r\n' else letter for letter in file_name)
            parts.append((f'name="{name}"; filename="{safe_name}"', content))
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {header}\r\n\r\n".encode() + content + b"\r\n"
            for header, content in parts
        )
        body += f"--{boundary}--\r\n".encode()
        return json.loads(
            self._request("POST", path, query, body, f"multipart/form-data; boundary={boundary}")
        )

    def _request(
        self, method: str, path: str, query: Mapping[str, Any], content: bytes | None, content_type: str
    ) -> bytes:
        address = self.root + path
        if asked := urlencode(list(_as_texts(query))):
            address += ("&" if "?" in path else "?") + asked
        headers = {"Authorization": f"Token {self._token}", "Content-Type": content_type}
        # Only an import heeds it. `Project` follows one that goes on in the background.
        if content_type.startswith("multipart/"):
            headers["Prefer"] = "respond-async"
        request = urllib.request.Request(address, data=content, headers=headers, method=method)
        try:
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=self._timeout) as reply:
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            with error:
                refusal = _refusal(address, error)
            if (seconds := error.headers.get("Retry-After", "")).isdecimal():
                refusal.retry_after = float(seconds)
            raise refusal from None
        except (OSError, http.client.HTTPException) as error:
            raise NoReply(f"No reply from {address}: {getattr(error, 'reason', error)}") from error


def _as_texts(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from ((name, pair) for pair in pairs(value))
        elif isinstance(value, list | tuple):
            yield from ((name, str(item)) for item in value)
        elif value is not None:
            yield name, str(value)


def _refusal(address: str, error: urllib.error.HTTPError) -> ApiError:
    if error.headers.get_content_type() == "application/json":
        return ApiError(error.code, json.load(error))
    if elsewhere := error.headers.get("Location"):
        return ApiError(error.code, {"detail": f"{address} has moved to {elsewhere}. Use that address."})
    return ApiError(error.code, {"detail": f"{address} did not answer as Jurat does: {error.reason}."})
