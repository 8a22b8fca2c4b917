"""The reader's language changes what the pages say of a file, and nothing that is stored or exported."""

import io
import json
from html import unescape
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from judging.models import Upload, Verdict
from labeling.models import Mend
from tests.support import build
from tests.support.clients import signed_in, words_of
from transfer import tasks
from transfer.imports import uploads

RUSSIAN = {"Accept-Language": "ru"}


@pytest.fixture
def owner(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return build.member(build.make_project(), "maker", "owner")


def upload(owner, text, name="rows.csv", **choices):
    """It gives the preview, and the page that follows it."""
    client, form = signed_in(owner), {"kind": "cases", "file": SimpleUploadedFile(name, text.encode())}
    page = client.post("/projects/support/import/", form, follow=True, headers=RUSSIAN)
    form = {f"use-{number}": column.use for number, column in enumerate(page.context["columns"])}
    form |= {"step": "import", **choices}
    return page, client.post(page.request["PATH_INFO"], form, follow=True, headers=RUSSIAN)


def test_an_import_that_a_page_does_itself_stores_english_and_shows_the_readers_language(owner):
    row = {"user_input": "Why?", "response": "So.", "retrieved_contexts": ["A."], "faithfulness": None}

    pages = upload(owner, json.dumps(row), "scores.jsonl")

    assert Upload.objects.get().outcome["notes"][0] == "Read as Ragas."
    assert Verdict.objects.get().explanation == "Ragas gave no score."
    for page in pages:
        assert "Прочитано как Ragas." in words_of(page)
        assert "Строк без идентификатора: 1." in words_of(page)


def test_a_workers_problem_is_shown_in_the_readers_language(owner, monkeypatch):
    monkeypatch.setattr(uploads, "CHECKED_ROWS", 2)
    _preview, page = upload(owner, "id,answer,group\na,1,g\nb,2,g\na,3,g\n")

    tasks.work_on_upload(Upload.objects.get().pk)

    problem = "rows.csv, line 4: The id 'a' is given twice. The first is on line 2."
    assert Upload.objects.get().problems == [problem]
    shown = unescape(words_of(signed_in(owner).get(page.request["PATH_INFO"], headers=RUSSIAN)))
    assert "rows.csv, строка 4: Идентификатор 'a' указан дважды. Первое вхождение — в строке 2." in shown


def test_a_files_correction_has_its_reason_stored_in_english(owner):
    upload(owner, "id,answer\na,Old.\n")
    upload(owner, "id,answer\na,New.\n", corrects="on")

    assert Mend.objects.get().reason == "The file rows.csv was imported."
    address = f"/projects/support/cases/{owner.project.cases.get().pk}/change/"
    assert "Импортирован файл rows.csv." in words_of(signed_in(owner).get(address, headers=RUSSIAN))


@pytest.mark.parametrize("name", ["votes.csv", "votes.jsonl", "cases.xlsx", "copy/csv.zip"])
def test_an_export_is_the_same_in_every_language_and_zone(owner, name):
    rows = [{"id": "a", "answer": "So."}, {"id": "b", "answer": "Long. " * 6000}]
    votes = [{"case": "a", "annotator": who, "correct": "fail", "tags": ["rude", "late"]} for who in "xy"]
    build.add_cases(owner.project, rows)
    build.add_votes(owner.project, votes)

    def download(language, zone):
        client = signed_in(owner)
        client.cookies["jurat_zone"] = zone
        reply = client.get(f"/projects/support/export/{name}", headers={"Accept-Language": language})
        if not (content := reply.getvalue()).startswith(b"PK"):
            return content
        # Apart from the time at which it was made.
        zipped = ZipFile(io.BytesIO(content))
        return b"".join(zipped.read(one) for one in zipped.namelist() if one != "docProps/core.xml")

    english = download("en", "UTC")

    assert download("ru", "Asia/Kamchatka") == english
    assert (b"[cut: XLSX" if name.endswith("xlsx") else b"rude, late") in english
