"""Failed calls are bad luck, so they keep an exam open. Otherwise it concludes when its run does."""

import pytest

from common.errors import Refused
from judging.runs.claims import claim_calls
from judging.runs.lifecycle import stop_run
from reports.exams import sittings
from reports.exams.false_accepts import open_exam
from reports.exams.sittings import exam_report, start_exam
from reports.exams.spent_cases import use_of
from tests.judging.driving import connected_judge, finish, step
from tests.reports.examining import BUDGETS, examined, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import error, verdict

pytestmark = pytest.mark.django_db

PAGE = "/projects/support/reports/judge/1/exam/"
STRICT = "budgets: {false_accept: 0.5, false_reject: 0.5, unscored: 0.3}\n"
UNLUCKY = [f"test-{kind}{number}." for kind in ("bad", "good") for number in (1, 2, 3, 4)]


def rightly(request):
    return verdict(correct="fail" if "-bad" in request.material else "pass")


def failing_on_eight(request):
    if any(f"Answer {case}" in request.material for case in UNLUCKY):
        return error(500, "Internal error")
    return rightly(request)


@pytest.fixture
def unlucky(fake_llm):
    """A version whose exam has run to its end, with eight failed calls."""
    fake_llm.respond = failing_on_eight
    version = connected_judge(fake_llm, project=locked_project(bad=10, good=10), extra=STRICT)
    assert finish(start_exam(version=version).run).state == "finished"
    return version


def test_failed_calls_leave_no_totals_and_use_no_attempt(unlucky):
    client = signed_in(build.member(unlucky.project, "owner"))

    page, ledger = words_of(client.get(PAGE)), words_of(client.get("/projects/support/exams/"))

    assert "The exam of judge@1 is still open 8 calls failed." in page
    assert "Still open" in ledger
    assert not unlucky.project.exams.exists()
    assert use_of(unlucky.project.locks.get()).exams == 0


def test_taking_it_again_makes_only_the_failed_calls(unlucky, fake_llm):
    fake_llm.respond = rightly
    fake_llm.requests.clear()

    finish(start_exam(version=unlucky).run)

    report = exam_report(unlucky.exams.get())
    assert (report.outcome, report.exam.attempt, report.cases.scored, report.retried) == ("pass", 1, 20, 0)
    assert len(fake_llm.requests) == 8
    assert not sittings.open_sittings(unlucky.project).exists()


def test_an_owner_may_close_it_with_those_unscored(unlucky, fake_llm):
    finish(start_exam(version=unlucky).run)
    fake_llm.requests.clear()
    viewer, owner = (signed_in(build.member(unlucky.project, role)) for role in ("viewer", "owner"))
    viewer.post(PAGE, {"close": ""})
    assert not unlucky.exams.exists()

    replies = [owner.post(PAGE, {"close": ""}) for _click in range(2)]

    report = exam_report(unlucky.exams.get())
    assert (report.outcome, report.unscored_causes, fake_llm.requests) == ("fail", {"error": 8}, [])
    assert {reply.url for reply in replies} == {"/projects/support/exams/1/"}
    assert unlucky.project.events.filter(action="exam.closed").count() == 1


def test_an_exam_with_calls_that_were_never_made_cannot_be_closed(fake_llm):
    version = connected_judge(fake_llm, project=locked_project(bad=3, good=3), extra=BUDGETS)
    run = start_exam(version=version).run
    step(run)
    with pytest.raises(Refused, match="under way"):
        start_exam(version=version, close=True)
    stop_run(run=run)

    with pytest.raises(Refused, match="closed only"):
        start_exam(version=version, close=True)


def test_an_open_exam_holds_up_no_other_and_is_no_way_round_spent_cases(unlucky):
    other = build.make_judge(unlucky.project, f"name: checks\nchecks: {{length: {{max: 9}}}}\n{BUDGETS}")
    finish(start_exam(version=other).run)
    open_exam(exam=other.exams.get(), reader=None)

    with pytest.raises(sittings.Spent):
        start_exam(version=unlucky, close=True)


def test_it_keeps_its_override_when_it_goes_on(fake_llm):
    project = locked_project(bad=10, good=10)
    open_exam(exam=examined(new_version(project)), reader=None)
    fake_llm.respond = failing_on_eight
    version = connected_judge(fake_llm, project=project, extra=STRICT)
    finish(start_exam(version=version, override_reason="The release is today.").run)
    fake_llm.respond = rightly

    finish(start_exam(version=version).run)

    assert exam_report(version.exams.get()).exam.override_reason == "The release is today."


def test_an_exam_concludes_with_its_run_even_after_a_crash(fake_llm, monkeypatch):
    version = connected_judge(fake_llm, project=locked_project(bad=2, good=2), extra=BUDGETS)
    run = start_exam(version=version).run
    for _case in range(4):
        step(run)
    with monkeypatch.context() as crashing:
        crashing.setattr(sittings, "summarise", lambda *_given, **_named: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            claim_calls(run, wanted=1)
    run.refresh_from_db()
    assert (run.state, version.exams.count()) == ("running", 0)

    assert finish(run).state == "finished"
    assert version.exams.count() == 1
