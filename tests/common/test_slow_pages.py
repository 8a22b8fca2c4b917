"""Reloads take turns. The view here says when it has begun, and ends when it is told to."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import Queue
from threading import Event

import pytest
from django.contrib.auth.models import AnonymousUser
from django.http import HttpResponse
from django.test import RequestFactory

from common.slow_pages import slow_page

PATIENCE = 60


class Page:
    def __init__(self):
        self.begun, self.may_end, self.text = Queue(), Event(), "before"
        self.view = slow_page(self.draw)

    def draw(self, request):
        said = f"{self.text} for {request.user.pk}"
        self.begun.put(said)
        assert self.may_end.wait(PATIENCE)
        if "broken" in request.GET:
            raise ValueError("broken")
        return HttpResponse(said)

    def ask(self, reader=1, path="/report/", method="get", accept="text/html,*/*"):
        request = getattr(RequestFactory(), method)(path, headers={"Accept": accept})
        request.user = AnonymousUser()
        request.user.pk = reader
        return self.view(request)


def test_eight_reloads_are_worked_out_twice_and_the_last_is_not_stale():
    page = Page()
    with ThreadPoolExecutor(8) as pool:
        first = pool.submit(page.ask)
        page.begun.get(timeout=PATIENCE)
        page.text = "after"
        reloads = as_completed([pool.submit(page.ask) for _ in range(7)], PATIENCE)
        # These give their threads back while the first is still at work.
        passed_over = [next(reloads).result() for _ in range(6)]
        began_beside_it = page.begun.qsize()
        page.may_end.set()

        assert (first.result().text, next(reloads).result().text) == ("before for 1", "after for 1")
    assert (began_beside_it, page.begun.qsize()) == (0, 1)
    assert {(one.status_code, one["Refresh"]) for one in passed_over} == {(429, "2")}


def test_another_reader_another_address_and_a_form_do_not_wait():
    page = Page()
    asked = [{}, {"reader": 2}, {"path": "/report/?page=2"}, {"method": "post"}, {"method": "post"}]
    with ThreadPoolExecutor(len(asked)) as pool:
        answers = [pool.submit(page.ask, **one) for one in asked]
        for _ in asked:
            page.begun.get(timeout=PATIENCE)
        page.may_end.set()

    assert [one.result().text[-1] for one in answers] == ["1", "2", "1", "1", "1"]


def test_a_script_is_never_turned_away_and_takes_nobodys_turn():
    """Neither it nor htmx would ask again."""
    page = Page()
    asked = [{}, *[{"accept": "*/*"}] * 3, {"method": "head"}]
    with ThreadPoolExecutor(len(asked)) as pool:
        answers = [pool.submit(page.ask, **one) for one in asked]
        for _ in asked:
            page.begun.get(timeout=PATIENCE)
        page.may_end.set()

    assert {one.result().status_code for one in answers} == {200}


def test_a_page_that_breaks_gives_up_its_turn():
    page = Page()
    page.may_end.set()
    for _ in range(2):
        with pytest.raises(ValueError, match="broken"):
            page.ask(path="/report/?broken")
