"""A page that is reloaded must not pile up work. The server cannot tell that a browser has left.

So one reader's requests for one page take turns, and of those that wait only the newest gets its turn.
No answer is kept or shared: each is worked out after its request came.
"""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Condition
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

RETRY_SECONDS = 2

View = Callable[..., HttpResponse]


class Turns:
    """Among the threads of one process."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._busy: set[Hashable] = set()
        self._next: dict[Hashable, object] = {}

    def take(self, key: Hashable) -> bool:
        """Waits for the turn. False as soon as a later request waits for it instead."""
        ticket = object()
        with self._changed:
            self._next[key] = ticket
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._next.get(key) is not ticket or key not in self._busy)
            if self._next.get(key) is not ticket:
                return False
            del self._next[key]
            self._busy.add(key)
            return True

    def end(self, key: Hashable) -> None:
        with self._changed:
            self._busy.remove(key)
            self._changed.notify_all()


_turns = Turns()


def is_opening_a_page(request: HttpRequest) -> bool:
    """Only then is a `Refresh` header followed. Scripts and htmx ask for any type, and take what they get."""
    return request.method == "GET" and "text/html" in request.headers.get("Accept", "")


def slow_page(view: View) -> View:
    """It goes above the check of the reader's roles, so that those are read after the wait."""

    @wraps(view)
    def page(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if not is_opening_a_page(request):
            return view(request, **arguments)
        key = (request.user.pk, request.get_full_path())
        if not _turns.take(key):
            # If anyone is still looking, as in another tab, their browser asks again.
            response = render(request, "site/asked_again.html", status=429)
            response["Refresh"] = response["Retry-After"] = str(RETRY_SECONDS)
            return response
        try:
            return view(request, **arguments)
        finally:
            _turns.end(key)

    return page
