"""Each page is in its reader's language and time zone."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers

from common.language.english import in_english

# `static/jurat.js` sets it.
ZONE_COOKIE = "jurat_zone"
READ_BY_SCRIPTS = ("/api/", "/healthz", "/readyz")


class ReadersLanguage:
    """The account's choice of language counts first, then one made in this browser, then the browser's own.

    Django's middleware leaves the language set after the view. Here a streamed export is written in English.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(READ_BY_SCRIPTS):
            return self.get_response(request)
        with in_english():
            translation.activate(translation.get_language_from_request(request))
            with suppress(ZoneInfoNotFoundError, ValueError, OSError):
                timezone.activate(ZoneInfo(request.COOKIES.get(ZONE_COOKIE, "UTC")))
            response = self.get_response(request)
        patch_vary_headers(response, ["Accept-Language", "Cookie"])
        return response

    def process_view(self, request: HttpRequest, *_view: Any) -> None:
        """By now the user is known."""
        if request.path_info.startswith(READ_BY_SCRIPTS):
            return
        if request.user.is_authenticated and (chosen := request.user.chosen_language):
            translation.activate(chosen)
