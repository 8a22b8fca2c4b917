"""A file from the browser is previewed first, and then imported whole or not at all."""

from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from common.background import sweep_once
from common.batches import BATCH_SIZE
from judging.models import Upload, Verdict
from labeling.models import Case
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from transfer import tasks
from transfer.imports import uploads

MANY = "answer\n" + "".join(f"Answer {number}.\n" for number in range(BATCH_SIZE + 1))


@pytest.fixture
def owner(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    return build.member(build.make_project(), "maker", "owner")


def preview(owner, text, kind="cases", name="rows.csv"):
    form = {"kind": kind, "file": SimpleUploadedFile(name, text.encode())}
    return signed_in(owner).post("/projects/support/import/", form, follow=True)


def send(owner, page, **changes):
    """The form as the page shows it, with these changes."""
    form = {f"use-{number}": column.use for number, column in enumerate(page.context["columns"])}
    form |= {"judge": page.context["layout"].judge, "step": "import"}
    return signed_in(owner).post(page.request["PATH_INFO"], form | changes, follow=True)


def upload(owner, *arguments):
    return send(owner, preview(owner, *arguments))


@pytest.fixture
def waiting(owner, monkeypatch):
    """An upload too long to be imported while its page waits."""

    def start(text=MANY):
        monkeypatch.setattr(uploads, "CHECKED_ROWS", 5)
        assert "Reading the file" in words_of(upload(owner, text))
        return Upload.objects.get()

    return start


def test_each_kind_of_table_can_be_uploaded_and_is_not_added_twice(owner, tmp_path):
    cases = "ID;Question;Answer\n1;Как дела?;Хорошо.\n2;Why?;Because.\n"

    assert "New cases 2" in words_of(upload(owner, cases))
    assert "New cases 0 2 already there" in words_of(upload(owner, cases))
    upload(owner, "case,annotator,correct\n1,a,pass\n1,b,pass\n", "votes")
    assert "Columns not used" in words_of(upload(owner, "case,correct,mood\n2,fail,glum\n", "labels"))
    judged = upload(owner, "case,verdict\n1,accept\n", "verdicts", "verdicts-strict.csv")

    assert "Read the report on strict" in words_of(judged)
    assert dict(owner.project.cases.values_list("content__answer", "label")) == {
        "Хорошо.": PASS,
        "Because.": FAIL,
    }
    assert list(tmp_path.iterdir()) == []


def test_a_sheet_of_single_answers_says_how_to_fit_a_longer_rubric(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    rubric = "criteria: {right: {question: Right}, kind: {question: Kind}}"
    owner = build.member(build.make_project(rubric=rubric), "maker", "owner")

    assert "a rubric that asks 2 questions" in words_of(preview(owner, "answer,Rater 1\nSo.,yes\n"))
    repeated_id = words_of(
        preview(owner, "answer,Rater 1.right,Rater 1.kind,id\nSo.,yes,yes,1\nNo.,no,no,1\n")
    )
    assert "cannot be imported yet" in repeated_id
    assert "but the rubric asks" not in repeated_id


def test_the_judges_page_leads_to_an_import_of_verdicts(owner):
    client, address = signed_in(owner), "/projects/support/import/?kind=verdicts"

    assert address in client.get("/projects/support/judges/").text
    assert 'value="verdicts" checked' in client.get(address).text
    assert 'value="cases" checked' in client.get("/projects/support/import/").text


def test_a_preview_shows_the_guess_and_stores_nothing(owner):
    page = preview(owner, "Week 2\nQuestion,response,Rater 1,topic\n<b>Why?</b>,So.,Yes,007\n")

    assert [(column.use, column.examples) for column in page.context["columns"]] == [
        ("input", ["<b>Why?</b>"]),
        ("answer", ["So."]),
        ("vote", ["Yes"]),
        ("", ["007"]),
    ]
    assert "<b>Why" not in page.text
    assert "New cases 1 New votes 1" in words_of(page)
    assert not Case._base_manager.exists()


def test_a_preview_points_out_votes_that_would_be_metadata(owner):
    page = preview(owner, "answer,Ann\nSo.,Yes\n")

    assert "but are metadata unless mapped to vote, label or verdict: 'Ann'." in page.context["doubts"][0]
    assert "look like judgements" in words_of(page)


def test_an_upload_past_the_limit_is_refused_unread(owner):
    page = signed_in(owner).post("/projects/support/import/", CONTENT_LENGTH=str(2 * 1024**3))

    assert (page.status_code, "The limit is 1,024 MB." in words_of(page)) == (413, True)


def test_columns_in_any_script_are_mapped_by_hand(owner):
    page = preview(owner, "Отчёт, март\nВопрос;Ответ;question\nКак?;Так.;q1\n")

    send(owner, page, **{"use-0": "", "use-1": "answer", "use-2": ""})

    case = owner.project.cases.get()
    assert (case.content, case.metadata) == ({"answer": "Так."}, {"Вопрос": "Как?", "question": "q1"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,answer\n1,Yes.\n1,No.\n", "rows.csv, line 3"),
        ("id,colour\n1,red\n", "No column is named"),
    ],
)
def test_a_bad_file_shows_its_problems_and_cannot_be_imported(owner, text, cause):
    page = preview(owner, text)

    assert cause in words_of(page)
    assert (send(owner, page).status_code, owner.project.cases.count()) == (422, 0)


@pytest.mark.parametrize("text", ["", "answer\n", "PK\x03\x04"])
def test_a_file_that_is_no_table_is_not_kept(owner, text, tmp_path):
    assert preview(owner, text).status_code == 422
    assert (Upload.objects.count(), list(tmp_path.iterdir())) == (0, [])


def test_another_owner_cannot_see_it(owner):
    path = preview(owner, MANY).request["PATH_INFO"]

    assert signed_in(build.member(owner.project, "other", "owner")).get(path).status_code == 404


def test_a_long_file_is_imported_by_a_worker_once(owner, waiting):
    started = waiting()

    tasks.work_on_upload(started.pk)
    tasks.work_on_upload(started.pk)

    done = Upload.objects.get()
    assert (done.state, done.line, done.outcome["added"]) == ("done", done.lines, BATCH_SIZE + 1)
    assert owner.project.events.get(action="cases.imported").actor == owner


def test_a_late_bad_row_sends_it_back_to_its_preview(owner, waiting):
    started = waiting(MANY + "a,b\n")

    tasks.work_on_upload(started.pk)

    page = signed_in(owner).get(f"/projects/support/import/{started.pk}/")
    assert f"line {BATCH_SIZE + 3}: The row has 2 columns" in words_of(page)
    assert not Case._base_manager.exists()


def test_a_long_utf16_file_that_was_cut_short_gets_its_cause(waiting):
    started = waiting()
    Path(started.file.path).write_bytes(MANY.encode("utf-16")[:-1])

    tasks.work_on_upload(started.pk)

    assert Upload.objects.get().problems == ["rows.csv: this is not readable text; save it as UTF-8"]


def test_cancelling_stops_the_worker_and_stores_nothing(owner, waiting, monkeypatch):
    started = waiting()

    def cancel_then_import(upload, pace):
        signed_in(owner).post(f"/projects/support/import/{started.pk}/cancel/")
        return uploads.import_upload(upload, pace)

    monkeypatch.setattr(tasks, "import_upload", cancel_then_import)
    tasks.work_on_upload(started.pk)

    assert (Upload.objects.count(), Case._base_manager.count()) == (0, 0)


def test_an_upload_is_imported_after_the_clock_is_set_back(waiting, move_clock, monkeypatch):
    waiting()
    monkeypatch.setattr(tasks, "wake", lambda task, key: task(key))

    move_clock(-219)
    tasks.sweep_uploads()

    assert Upload.objects.get().state == "done"


@pytest.mark.parametrize(("tries", "state"), [(1, "done"), (tasks.MAX_TRIES, "draft")])
def test_a_lost_workers_upload_is_taken_over_when_its_lease_ends_but_not_for_ever(waiting, tries, state):
    started = waiting()
    Upload.objects.update(claims=tries, tries=tries, due_at=tasks.LEASE.end())
    tasks.work_on_upload(started.pk)
    assert Upload.objects.get().state == "running"

    Upload.objects.update(due_at=timezone.now())
    tasks.work_on_upload(started.pk)

    assert Upload.objects.get().state == state


def test_a_forgotten_file_is_removed_after_a_day(owner, django_capture_on_commit_callbacks):
    for _each in range(2):
        preview(owner, MANY)
    old, new = Upload.objects.order_by("pk")
    Upload.objects.filter(pk=old.pk).update(due_at=timezone.now() - tasks.KEPT_FOR)

    with django_capture_on_commit_callbacks(execute=True):
        sweep_once([tasks.sweep_uploads])

    assert Upload.objects.get() == new
    assert [Path(one.file.path).exists() for one in (old, new)] == [False, True]


def uses(*names):
    return {f"use-{number}": name for number, name in enumerate(names)}


def test_the_columns_chosen_for_verdicts_are_the_ones_stored(owner):
    build.add_cases(owner.project, [build.case_row(1)])
    text = "case,verdict,explanation,second,why\nc1,accept,Old.,reject,New.\n"

    send(owner, preview(owner, text, "verdicts"), **uses("case", "", "", "verdict", "explanation"))

    assert list(Verdict.objects.values_list("stated", "explanation")) == [(False, "New.")]


def test_the_column_chosen_as_score_is_the_one_stored(owner):
    build.add_cases(owner.project, [build.case_row(1)])
    build.make_judge(owner.project, "{name: rows, threshold: 0.5}")

    send(owner, preview(owner, "case,score,other\nc1,0.9,0.1\n", "verdicts"), **uses("case", "", "score"))

    assert Verdict.objects.get().score == 0.1


@pytest.mark.parametrize("name", ["label", "vote", "verdict"])
def test_a_criterion_may_be_named_like_a_sheets_role(db, settings, tmp_path, name):
    settings.MEDIA_ROOT = tmp_path
    project = build.make_project(rubric=f"criteria: {{{name}: {{question: Right}}}}", cases=1)
    owner = build.member(project, "maker", "owner")

    send(owner, preview(owner, f"case,{name},final\nc1,yes,no\n", "labels"), **uses("case", "", name))

    assert project.cases.get().label == {name: "no"}


def test_a_table_asks_what_an_unknown_word_means(owner):
    build.add_cases(owner.project, [build.case_row(1)])
    page = preview(owner, "case,correct\nc1,Oui\n", "labels")

    assert "“Oui” means" in words_of(page)
    send(owner, page, word="Oui", meaning="pass")

    assert owner.project.cases.get().label == PASS


def test_another_judges_fields_are_shown_before_anything_is_stored(owner):
    build.add_cases(owner.project, [build.case_row(1)])
    build.make_judge(owner.project, "{name: listed, checklist: {kind: {question: Kind}}}")
    page = preview(owner, "case,verdict,kind\nc1,accept,no\n", "verdicts")

    again = send(owner, page, judge="listed")

    assert [column.use for column in again.context["columns"]] == ["case", "verdict", "kind"]
    assert not Verdict.objects.exists()
    send(owner, again)
    assert Verdict.objects.get().answers == {"kind": "no"}


def test_a_preview_says_from_which_score_a_new_judge_will_accept(owner):
    assert "taken to accept from 0.5" in words_of(preview(owner, "answer,llm score\nSo.,0.7\n"))
