"""Someone with cookies and no browser, visiting a real server."""

import re
import urllib.request
from dataclasses import dataclass
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests.support.install import PATIENCE_SECONDS

PASSWORD = "plum-kettle-harbour"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def link_path(output, kind):
    """The path of the `setup` or `password` link that a command printed."""
    return re.search(rf"https?://[^/]+(/{kind}/\S+)", output)[1]


@dataclass
class Page:
    status: int
    path: str
    text: str


class Visitor:
    def __init__(self, server, **headers):
        self.url = server.url
        self.headers = headers
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def get(self, path):
        return self._open(path, None)

    def submit(self, path, *, action=None, **fields):
        form = self.get(path)
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
        return self._open(action or form.path, urlencode(fields | {"csrfmiddlewaretoken": token}).encode())

    def upload(self, path, name, content, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.get(path).text)[1]
        form = fields | {"csrfmiddlewaretoken": token, "file": SimpleUploadedFile(name, content)}
        return self._open(path, encode_multipart(BOUNDARY, form), {"Content-Type": MULTIPART_CONTENT})

    def _open(self, path, body, headers=None):
        request = urllib.request.Request(self.url + path, body, self.headers | (headers or {}))
        try:
            response = self.opener.open(request, timeout=PATIENCE_SECONDS)
        except HTTPError as error:
            response = error
        with response:
            return Page(response.status, urlsplit(response.url).path, response.read().decode())
