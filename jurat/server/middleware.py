from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect

from common.disk import write_postponed
from common.files.source_file import MAX_TABLE_BYTES

# A table, and the rest of its form.
MAX_FORM_BYTES = MAX_TABLE_BYTES + 1024**2


def refuse_large_forms(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """From the headers: looking for a form's token would put its whole body on disk. The API does its own."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        length = request.META.get("CONTENT_LENGTH") or ""
        if (
            length.isdecimal()
            and float(length) > MAX_FORM_BYTES
            and not request.path_info.startswith("/api/")
        ):
            return render(request, "413.html", {"limit": MAX_TABLE_BYTES // 1024**2}, status=413)
        return get_response(request)

    return respond


def write_postponed_first(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    """What an export could not record on a full disk goes on record before anything else is done."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        write_postponed()
        return get_response(request)

    return respond


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseBase:  # type: ignore[override]
        if "HX-Request" not in request.headers:
            return super().handle_no_permission(request, view_func)
        # htmx would follow a plain redirect, and put the sign-in page inside the current one.
        page = urlsplit(request.headers.get("HX-Current-URL", "/")).path
        return HttpResponseClientRedirect(redirect_to_login(page).url)
