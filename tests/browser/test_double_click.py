"""A browser that sends a form twice, and drops the first answer."""

import re
import threading

from django.db.models.signals import post_save
from playwright.sync_api import expect

from accounts import sent_forms
from labeling.models import Project
from tests.support import build

SHEET = {"name": "Поддержка.csv", "mimeType": "text/csv", "buffer": b"input,answer\nWhy?,Because.\n"}


def test_a_double_click_makes_one_project_and_ends_on_its_file(
    visit, live_server, settings, tmp_path, monkeypatch
):
    settings.MEDIA_ROOT = tmp_path
    page = visit(build.member(build.make_project(), "owner"), "project:overview")
    page.goto(f"{live_server.url}/new/")
    page.locator("[type=file]").set_input_files(SHEET)
    sends, read_send, second_came = [], sent_forms.Send.of, threading.Event()

    def count_send(request):
        sends.append(request.path)
        if len(sends) == 2:
            second_came.set()
        return read_send(request)

    def wait_for_the_second_click(**_signal):
        second_came.wait(30)

    monkeypatch.setattr(sent_forms.Send, "of", count_send)
    post_save.connect(wait_for_the_second_click, sender=Project)
    try:
        page.get_by_role("button", name="Make the project").evaluate(
            "button => { button.click(); setTimeout(() => button.click(), 1000); }"
        )
        expect(page).to_have_url(re.compile("/projects/podderzhka/"), timeout=60_000)
    finally:
        post_save.disconnect(wait_for_the_second_click, sender=Project)

    expect(page.get_by_role("button", name="Import")).to_be_visible()
    assert sends == ["/new/", "/new/"]
    assert sorted(Project.objects.values_list("slug", flat=True)) == ["podderzhka", "support"]
