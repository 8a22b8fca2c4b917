"""Tables reach the importers as they were written."""

import io

import pytest
import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from judging.runs.heartbeats import beat, sign_off
from jurat.api import bulk
from labeling.models import Event
from tests.api.calling import Caller
from tests.releases.releasing import Team, answers_to
from tests.support import build
from tests.support.build import FAIL, PASS
from transfer.tasks import work_on_upload

WRITTEN = [("007", "3.10"), ("7", "None"), ("12345678901234567", "1e5"), ("3.10", "")]
OBJECTS = [
    '{"id": "007", "answer": 3.10}',
    '{"id": 7, "answer": "None"}',
    '{"id": 12345678901234567, "answer": 1e5}',
    '{"id": 3.10, "answer": ""}',
]


def as_text(separator):
    return "".join(separator.join(row) + "\r\n" for row in [("id", "answer"), *WRITTEN])


def as_workbook():
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("id", "answer"), *WRITTEN]):
            sheet.write_row(number, 0, row)
    return data.getvalue()


@pytest.fixture
def owner(db):
    return Caller(build.member(build.make_project(), "owner"))


def test_every_form_of_a_table_gives_the_same_cases_as_written(owner):
    assert owner.post("cases/", f"[{', '.join(OBJECTS)}]", 201)["added"] == 4

    again = [
        owner.post("cases/", "\n".join(OBJECTS), content_type="application/jsonl"),
        owner.post("cases/", "\n".join(OBJECTS), content_type="application/x-ndjson; charset=utf-8"),
        owner.post("cases/", as_text(","), content_type="text/csv"),
        owner.post("cases/", as_text("\t"), content_type="text/tab-separated-values"),
        owner.upload("cases/", 200, file=SimpleUploadedFile("a.csv", as_text(";").encode("utf-16"))),
        owner.upload("cases/", 200, file=SimpleUploadedFile("a.xlsx", as_workbook())),
    ]

    assert [(one["added"], one["unchanged"]) for one in again] == [(0, 4)] * 6
    assert [(row["id"], row["content"]["answer"]) for row in owner.rows("cases/")] == WRITTEN


def test_problems_come_back_by_row_and_nothing_is_stored(owner):
    owner.post("cases/", [build.case_row(1), build.case_row(2)], 201)
    rows = [{"case": "c1", **PASS}, {"case": "c9", **PASS}, {"case": "c2", "correct": "maybe"}]

    error = owner.post("labels/", rows, 400)

    assert error["code"] == "bad_file"
    assert [problem.partition(":")[0] for problem in error["problems"]] == [
        "labels.json, item 2",
        "labels.json, item 3",
    ]
    assert owner.rows("cases/", "label") == [None, None]


def test_columns_are_mapped_in_the_query_and_the_log_names_the_caller(owner):
    owner.post("cases/?map=id=No.&map=answer=Said", [{"No.": "a", "Said": "Yes."}], 201)
    owner.post("votes/?map=annotator=Who", [{"case": "a", "Who": who, **FAIL} for who in "xy"], 201)
    owner.post("verdicts/?judge=old&map=verdict=Call", [{"case": "a", "Call": "accept"}], 201)

    assert [(row["annotator"], row["answers"], row["imported"]) for row in owner.rows("votes/")] == [
        ("x", FAIL, True),
        ("y", FAIL, True),
    ]
    assert [(row["case"], row["label"], row["accepted"]) for row in owner.rows("verdicts/", judge="old")] == [
        ("a", FAIL, True)
    ]
    assert "FIELD=COLUMN" in owner.post("cases/?map=answer", [{"answer": "a"}], 400)["detail"]
    events = Event.objects.filter(action__endswith=".imported").order_by("pk")
    assert list(events.values_list("actor__name", flat=True)) == ["owner"] * 3


def test_a_form_with_another_part_is_refused_and_not_half_read(owner):
    file = SimpleUploadedFile("a.csv", b"answer\na\n")

    assert list(owner.upload("cases/", 400, file=file, map="answer=a")["fields"]) == ["file"]


def test_an_evaluation_keeps_its_ids_as_written_in_json_and_in_files(db):
    owner, said = Caller(Team().olga), answers_to("fine")
    verdict = ", ".join(f'"{name}": "{label}"' for name, label in said.items())
    body = f"""{{"judge": "judge", "audit_size": 0,
        "cases": [{{"id": 3.10, "answer": 1.50}}], "verdicts": [{{"case": 3.10, {verdict}}}]}}"""
    files = {
        "cases": SimpleUploadedFile("may.csv", b"id,answer\n3.10,1.50\n"),
        "verdicts": SimpleUploadedFile(
            "v.csv", f"case,{','.join(said)}\n3.10,{','.join(said.values())}".encode()
        ),
    }

    owner.post("evaluations/", body, 201)
    owner.upload("evaluations/", 201, judge="judge", audit_size=0, **files)

    for number in (1, 2):
        [row] = owner.rows(f"evaluations/{number}/cases/")
        assert (row["id"], row["content"], row["candidate"]["stage"]) == (
            "3.10",
            {"answer": "1.50"},
            "accepted",
        )
    assert owner.rows("evaluations/", "name") == ["may", "cases"]


@pytest.fixture
def later(owner, monkeypatch, settings, tmp_path):
    """The owner, asking for imports in the background of a server that has a worker."""
    settings.MEDIA_ROOT = tmp_path
    monkeypatch.setattr(bulk, "MIN_BACKGROUND_BYTES", 20)
    beat(connections=[])
    owner.client.defaults["HTTP_PREFER"] = "wait=5, Respond-Async"
    return owner


def test_an_import_in_the_background_ends_with_the_usual_reply(later):
    table = "id,Reply,Anna\nc1,a,Oui\nc2,b,fail\n"
    path = later.url("cases/?map=answer=Reply&map=vote=Anna&word=Oui=pass")
    started = later.client.post(path, table, content_type="text/csv")
    assert (started.status_code, started["Preference-Applied"]) == (202, "respond-async")
    assert (later.get(started["Location"])["state"], later.rows("cases/")) == ("running", [])

    work_on_upload(started.json()["id"])

    ended = later.get(started["Location"])
    assert (ended["state"], ended["error"], ended["result"]["added"]) == ("done", None, 2)
    assert ended["result"]["beside"] == {"votes": {"added": 2, "unchanged": 0}}


@pytest.mark.parametrize("path", ["votes/", "verdicts/?judge=nobody@2"])
def test_an_import_in_the_background_fails_with_the_usual_error(later, path):
    rows = [{"case": "c9", "annotator": "a", **PASS}]
    key = later.post(path, rows, 202)["id"]
    work_on_upload(key)
    ended = later.get(f"uploads/{key}/")

    sign_off()
    assert (ended["state"], ended["error"]) == ("failed", later.post(path, rows, 400))


def test_a_small_import_does_not_go_into_the_background(later):
    assert later.post("cases/", "answer\na\n", 201, content_type="text/csv")["added"] == 1
