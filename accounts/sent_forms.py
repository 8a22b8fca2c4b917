"""No form acts twice. A double click or a reload is given the answer that the first send got.

Django masks the CSRF token anew for each page that it draws. So the same token with the same entries is
the same form sent again, and no template or view has to do anything.

An answer may hold a secret, such as a new token or a session's cookie. It is encrypted with a key made from
the form itself, so only someone who sends that very form, with the same cookies, can read it.
"""

import base64
import hashlib
import json
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Self

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.contrib.sessions.models import Session
from django.db import IntegrityError, connection, transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, UnreadablePostError
from django.shortcuts import render
from django.utils.crypto import salted_hmac

from common.clock import within
from common.disk import write_or_postpone
from common.text import digest
from labeling.models import SentForm

# After that, a repeat is only told that the form has been sent.
ANSWER_KEPT = timedelta(minutes=5)
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Send:
    browser: str
    fingerprint: str
    cipher: Fernet

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        cookies = [
            request.COOKIES.get(name) for name in (settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME)
        ]
        files = []
        for field, uploads in request.FILES.lists():
            for upload in uploads:
                content = hashlib.sha256()
                for chunk in upload.chunks():
                    content.update(chunk)
                upload.seek(0)
                files.append([field, upload.name, content.hexdigest()])
        form = json.dumps([cookies, request.get_full_path(), list(request.POST.lists()), files])
        key = salted_hmac("sent form's answer", form, algorithm="sha256").digest()
        return cls(
            browser=digest(cookies),
            fingerprint=salted_hmac("sent form", form, algorithm="sha256").hexdigest(),
            cipher=Fernet(base64.urlsafe_b64encode(key)),
        )


@dataclass
class WriteWatch:
    """Notices whether a form stores anything once it has been let through. Its session does not count."""

    request: HttpRequest
    saw_one: bool = False

    def __call__(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        is_write = sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE"))
        if is_write and hasattr(self.request, "first_send") and Session._meta.db_table not in sql:
            self.saw_one = True
        return execute(sql, *rest)


class FormsActOnce:
    """It stands before the sessions and messages, as their cookies are part of an answer.

    What htmx sends is left alone. It sends one request at a time, a reload repeats none, and their workflows
    are safe to repeat. So a vote costs no more writes.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST" or "HX-Request" in request.headers:
            return self.get_response(request)
        writes = WriteWatch(request)
        with connection.execute_wrapper(writes):
            response = self.get_response(request)
        if send := getattr(request, "first_send", None):
            row = SentForm.objects.filter(fingerprint=send.fingerprint)
            # A preview or a change of tab only draws a page, and Back may ask for that page again.
            only_drew_a_page = response.status_code == 200 and not writes.saw_one
            if isinstance(response, HttpResponse) and not only_drew_a_page and _has_acted(request, response):
                write_or_postpone(
                    partial(row.update, is_answered=True, answer=send.cipher.encrypt(_packed(response)))
                )
            else:
                write_or_postpone(row.delete)
        return response

    def process_view(
        self, request: HttpRequest, view: Callable[..., Any], *_given: Any
    ) -> HttpResponse | None:
        if not _is_ordinary_form(request, view):
            return None
        send = Send.of(request)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            earlier = SentForm.objects.filter(fingerprint=send.fingerprint).first()
            if earlier is None and _claim(send):
                request.first_send = send  # type: ignore[attr-defined]
                return None
            if earlier and earlier.is_answered:
                return _answer_again(request, send)
            time.sleep(POLL_SECONDS)
        return render(request, "accounts/sent_already.html", {"is_unfinished": True}, status=409)


def forget_old_forms() -> None:
    """A form is of no use once its session has ended."""
    SentForm.objects.exclude(within("sent_at", timedelta(seconds=settings.SESSION_COOKIE_AGE))).delete()
    SentForm.objects.exclude(within("sent_at", ANSWER_KEPT)).exclude(answer=None).update(answer=None)


def _is_ordinary_form(request: HttpRequest, view: Callable[..., Any]) -> bool:
    if request.method != "POST" or "HX-Request" in request.headers or getattr(view, "csrf_exempt", False):
        return False
    try:
        return settings.CSRF_COOKIE_NAME in request.COOKIES and "csrfmiddlewaretoken" in request.POST
    except UnreadablePostError:
        # The browser broke off its upload, and the CSRF check will refuse what came.
        return False


def _claim(send: Send) -> bool:
    """Of the requests that try at once, in any process, the database lets one through."""
    try:
        with transaction.atomic():
            # An earlier form's "saved" may stop being true with this one.
            SentForm.objects.filter(browser=send.browser).exclude(answer=None).update(answer=None)
            SentForm.objects.create(fingerprint=send.fingerprint, browser=send.browser)
    except IntegrityError:
        return False
    return True


def _has_acted(request: HttpRequest, response: HttpResponse) -> bool:
    """A refused form may be sent again, and a download may be fetched again."""
    if response.status_code >= 400 or "Content-Disposition" in response:
        return False
    # The messages are in their cookie by now, so reading them here uses none up.
    said = {message.level for message in messages.get_messages(request)}
    return said != {messages.ERROR}


def _answer_again(request: HttpRequest, send: Send) -> HttpResponse:
    recent = SentForm.objects.filter(within("sent_at", ANSWER_KEPT), fingerprint=send.fingerprint)
    if answer := recent.values_list("answer", flat=True).first():
        return _unpacked(send.cipher.decrypt(bytes(answer)))
    return render(request, "accounts/sent_already.html", status=409)


def _packed(response: HttpResponse) -> bytes:
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    head = json.dumps([response.status_code, dict(response.headers), cookies])
    return zlib.compress(head.encode() + b"\n" + response.content)


def _unpacked(packed: bytes) -> HttpResponse:
    head, content = zlib.decompress(packed).split(b"\n", 1)
    status, headers, cookies = json.loads(head)
    response = HttpResponse(content, status=status, headers=headers)
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
