"""Which cases a run sends, and that each gets one verdict."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone
from judging.calls import claim_call, make_call, tidy_run

from judging import calls
from judging.imports import VerdictImporter
from judging.models import Call, Run, Verdict
from judging.runs import progress_of, start_run, stop_run
from labeling.errors import Refused
from labeling.splits import split_cases
from tests.judging.driving import asked, connected_judge, finish, outcomes, run_judge, step
from tests.support.build import jsonl
from tests.support.fake_llm import error, verdict
from tests.support.install import wait_for


def dev_numbers(project):
    return {int(case.external_id[1:]) for case in project.cases.filter(split="dev")}


def expire_leases(run):
    run.calls.filter(state="claimed").update(due_at=timezone.now() - timedelta(seconds=1))
    tidy_run(run.pk)


def together(work, items):
    barrier = threading.Barrier(len(items))

    def in_thread(item):
        try:
            barrier.wait()
            return work(item)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(in_thread, items))


def test_test_and_reserve_cases_are_never_sent(db, fake_llm):
    version = connected_judge(fake_llm, cases=10)
    split_cases(project=version.project, test=0.4, reserve=0.2, seed=1)

    run_judge(version)

    assert asked(fake_llm) == sorted(dev_numbers(version.project))
    assert list(Verdict.objects.values_list("before_split", flat=True)) == [False] * 4


def test_a_split_drawn_during_a_run_takes_its_cases_out(db, fake_llm):
    version = connected_judge(fake_llm, cases=10)
    run = start_run(version=version)
    step(run)
    split_cases(project=version.project, test=0.4, reserve=0.2, seed=1)

    assert finish(run).state == "finished"
    assert asked(fake_llm) == sorted({1} | dev_numbers(version.project))
    assert progress_of(run).done == progress_of(run).total == len(fake_llm.requests)
    assert Verdict.objects.get(before_split=True).case.external_id == "c1"


def test_one_call_goes_first_and_then_no_more_than_the_concurrency(committed_db, fake_llm):
    run = start_run(version=connected_judge(fake_llm, cases=10), concurrency=3)

    [first] = filter(None, together(claim_call, [run.pk] * 6))
    make_call(first)
    claimed = filter(None, together(claim_call, [run.pk] * 6))

    assert sorted(call.case.external_id for call in claimed) == ["c2", "c3", "c4"]


def test_starting_at_the_same_moment_makes_one_run(committed_db, fake_llm):
    version = connected_judge(fake_llm)

    runs = together(lambda _number: start_run(version=version), range(4))

    assert set(runs) == {Run.objects.get()}
    assert Call.objects.count() == 3


def test_stop_keeps_the_call_under_way_and_resume_repeats_none(db, fake_llm):
    version = connected_judge(fake_llm, cases=4)
    run = start_run(version=version)
    step(run)
    under_way = claim_call(run.pk)

    stop_run(run=run)
    assert claim_call(run.pk) is None
    resumed = start_run(version=version)
    make_call(under_way)

    assert finish(resumed).state == "finished"
    assert (asked(fake_llm), outcomes(version)) == ([1, 2, 3, 4], [True] * 4)
    assert start_run(version=version) is None


def test_a_stopped_run_and_the_next_store_one_verdict_between_them(committed_db, fake_llm):
    version = connected_judge(fake_llm, cases=1)
    claims = []
    for _run in range(4):
        run = start_run(version=version)
        claims.append(claim_call(run.pk))
        stop_run(run=run)
    replies = threading.Barrier(4)
    fake_llm.respond = lambda request: (replies.wait(60), verdict(correct="pass"))[1]

    together(make_call, claims)

    assert (len(fake_llm.requests), Verdict.objects.count()) == (4, 1)


def test_a_case_whose_verdict_is_stored_meanwhile_is_not_sent(db, fake_llm):
    version = connected_judge(fake_llm)
    run = start_run(version=version)
    VerdictImporter(version, jsonl([{"case": "c3", "correct": "fail"}]), None).run()

    assert finish(run).state == "finished"
    assert (asked(fake_llm), outcomes(version)) == ([1, 2], [True, True, False])


@pytest.mark.parametrize("late", [verdict(correct="pass"), error(401, "Late"), error(500, "Late")])
def test_a_stale_claim_stores_nothing(db, fake_llm, late):
    run = start_run(version=connected_judge(fake_llm, cases=1))
    stale = claim_call(run.pk)
    expire_leases(run)
    fresh = claim_call(run.pk)

    fake_llm.respond = lambda request: late
    make_call(stale)
    assert (Verdict.objects.count(), Call.objects.get().state) == (0, "claimed")

    fake_llm.respond = lambda request: verdict(correct="fail")
    make_call(fresh)
    assert (outcomes(run.version), Run.objects.get().state) == ([False], "finished")


def test_a_late_reply_counts_if_nobody_else_has_the_call(db, fake_llm):
    run = start_run(version=connected_judge(fake_llm, cases=1))
    late = claim_call(run.pk)
    expire_leases(run)

    make_call(late)

    assert (finish(run).state, asked(fake_llm), outcomes(run.version)) == ("finished", [1], [True])


def test_a_slow_call_keeps_renewing_its_lease(committed_db, fake_llm, monkeypatch):
    monkeypatch.setattr(calls, "LEASE", timedelta(seconds=0.15))
    call = claim_call(start_run(version=connected_judge(fake_llm, cases=1)).pk)

    def slowly(request):
        wait_for(lambda: Call.objects.get().due_at > call.due_at + calls.LEASE, "renewals")
        connections.close_all()
        return verdict(correct="pass")

    fake_llm.respond = slowly
    make_call(call)

    assert outcomes(call.run.version) == [True]


@pytest.mark.parametrize(
    ("cases", "concurrency", "cause"),
    [(0, 1, "no dev cases"), (1, 0, "between 1 and 64"), (1, 65, "1 and 64")],
)
def test_a_run_that_cannot_work_is_refused(db, fake_llm, cases, concurrency, cause):
    with pytest.raises(Refused, match=cause):
        start_run(version=connected_judge(fake_llm, cases=cases), concurrency=concurrency)

    assert not Run.objects.exists()
