"""What is stored at the conclusion spares the pages their reading, and is never stale."""

import random
from dataclasses import replace

import pytest
from django.db import connection
from django.db.models.signals import post_init

from judging.models import Verdict
from labeling.cases.mending import withdraw_cases
from labeling.cases.metadata import Slicing, slice_key
from labeling.models import Case
from releases.evaluations import comparisons
from releases.models import StoredComparison
from releases.report.build import evaluation_report, report_in_brief, report_with_first_few
from releases.report.results import Results
from releases.review.regression_set import keep_for_regression
from tests.releases.releasing import Team, rows_of
from tests.support import build
from tests.support.clients import api_client, signed_in
from transfer.erasure.erase_case import erase_case

pytestmark = pytest.mark.django_db


def rows_read(client, address):
    """How many cases and verdicts it loads."""
    read = []

    def count(sender, **_rest):
        read.append(sender in (Case, Verdict))

    post_init.connect(count)
    try:
        assert client.get(address).status_code == 200
    finally:
        post_init.disconnect(count)
    return sum(read)


def test_the_pages_read_no_more_cases_of_a_larger_evaluation():
    team, found = Team(), []
    for size in (60, 120):
        answers = [f"{'muddle' if n % 4 else 'fine'} {size}" for n in range(size)]
        number = team.evaluate(answers, baseline=team.evaluate([f"fine {size}!"] * size)).number
        pages = [f"/projects/support/releases/{number}/{page}" for page in ("", "cases/", "decision/")]
        found.append([rows_read(signed_in(team.olga), page) for page in pages])

    assert found[0] == found[1]
    assert found[0][2] == 0


def test_polling_reads_no_case_call_or_verdict(fake_llm):
    team = Team(fake_llm)
    client = api_client(build.member(team.project, "viewer"))
    address = "/api/v1/projects/support/evaluations/%d/state/"
    judged = team.evaluate(["fine"])
    team.decide(judged, "ship")
    running = team.start(["usable"])

    queries = []

    def note(execute, sql, *rest):
        """On PostgreSQL, Django's own log lacks the text of a prepared query."""
        queries.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        replies = [client.get(address % number).json() for number in (1, 2)]

    assert replies == [
        {"number": 1, "state": "judged", "decision": "ship", "cancelled": None, "run": judged.run_id},
        {"number": 2, "state": "running", "decision": None, "cancelled": None, "run": running.run_id},
    ]
    tables = ("labeling_case", "judging_call", "judging_verdict", "judging_exchange", "storedcomparison")
    assert queries
    assert not [sql for sql in queries if any(table in sql for table in tables)]


def test_what_changes_later_shows_at_once():
    team = Team()
    first = team.evaluate(["promise", "fine", "fine"])
    second = team.evaluate(["promise", "fine again", "usable"], baseline=first)
    before = report_in_brief(second)

    keep_for_regression(case=team.review(first, "confirm").case, actor=team.olga)
    withdraw_cases(project=team.project, case_ids=[team.case(second, 2).pk], reason="A slip.")
    build.add_cases(team.project, [{"id": "new", "input": "Request 3?", "answer": "Yes.", "split": "dev"}])
    after = report_in_brief(second)

    assert (before.past, before.total, before.tuned, before.elsewhere) == (None, 3, 0, None)
    assert (after.past.failed, after.total, after.tuned, after.elsewhere.bad) == (["r1"], 2, 1, 1)


def test_it_holds_no_text_and_is_worked_out_again_when_missing_or_after_an_erasure(monkeypatch):
    team = Team()
    rows = [
        row | {"customer": name}
        for row, name in zip(rows_of(["promise", "fine"]), ["Zed", "Yan"], strict=True)
    ]
    evaluation = team.evaluate(rows)
    report, packed = evaluation_report(evaluation), bytes(StoredComparison.objects.get().packed)
    assert not [word for word in (b"Zed", b"zed", b"customer", b"promise", b"Request") if word in packed]

    StoredComparison.objects.all().delete()
    assert evaluation_report(evaluation) == report
    assert bytes(StoredComparison.objects.get().packed) == packed

    erase_case(case=team.case(evaluation, 1), confirm="r1", reason="Private.")
    assert [one.value for one in report_in_brief(evaluation).slices] == ["Yan"]
    monkeypatch.delattr(comparisons, "compare")
    assert evaluation_report(evaluation).cases[0].answer == "(erased)"


def test_the_page_has_the_head_of_the_whole_reports_lists():
    team = Team()
    rows = rows_of(["muddle", "promise", "fine", "promise muddle", "leak", "muddle", "muddle"])
    rows[5]["past_answer"] = rows[6]["past_answer"] = "bad"
    evaluation = team.evaluate(rows)
    whole = evaluation_report(evaluation)

    short, failing = report_with_first_few(evaluation, 2, precisions=())

    assert ([case.id for case in short.newly_failing], failing) == (["r4", "r2"], 4)
    assert (short.newly_failing, short.failing_again) == (whole.newly_failing[:2], whole.failing_again)
    assert replace(short, cases=[]) == replace(whole, cases=[])


def test_the_slices_of_any_cases_are_those_that_their_metadata_gives():
    draw = random.Random(1)
    rows = [
        row
        | {draw.choice(["lang", "Lang"]): draw.choice(["ru", "RU ", "en", "De"]), "ticket": f"t{n % 35}"}
        | {"tags": draw.choice(["a, b", "B;c", ""])}
        for n, row in enumerate(rows_of(["fine"] * 40))
    ]
    evaluation = Team().evaluate(rows)
    results, metadata = Results(evaluation), dict(evaluation.cases.values_list("pk", "metadata"))

    for size in (0, 1, 3, 10, 30, 40):
        cases = sorted(draw.sample(results.cases, size))
        assert list(results.slices(cases)) == [
            (field, value, places)
            for field, values in Slicing(metadata[case.pk] for case in cases).fields.items()
            for value, places in values.items()
        ]
    assert [case.id for case in results.in_slice(results.cases, slice_key("Ticket", "T1"))] == ["r2", "r37"]


def test_a_decoded_comparison_is_shared_only_while_the_stored_one_is_the_same(db):
    team = Team()
    first, second = team.evaluate(["fine", "promise", "muddle"], audit_size=3), team.evaluate(["other"])
    kept = Results(first).comparison

    assert evaluation_report(first).hidden == 3
    team.label()
    assert evaluation_report(first).hidden == 0
    assert Results(first).comparison is kept
    assert kept.pack() == bytes(StoredComparison.objects.get(evaluation=first).packed)
    assert len(Results(second).cases) == 1
