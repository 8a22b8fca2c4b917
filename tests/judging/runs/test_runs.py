"""Which cases a run sends, and that each gets one verdict."""

import threading
from datetime import timedelta

import pytest
from django.db import connections
from django.utils import timezone

from common.clock import Lease
from common.errors import Refused
from judging.models import Call, Run, Verdict
from judging.runs import claims, worker
from judging.runs.claims import claim_calls, tend_leases
from judging.runs.lifecycle import resume_run, start_run, stop_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.worker import work_through
from judging.verdicts.imports import VerdictImporter
from judging.verdicts.results import results_of
from labeling.imports.staging import import_entries
from tests.judging.driving import (
    answer,
    asked,
    claim,
    connected_judge,
    finish,
    number_of,
    outcomes,
    run_judge,
    step,
    together,
)
from tests.support.build import add_cases, case_row, jsonl
from tests.support.fake_llm import completion, error, verdict
from tests.support.install import wait_for
from tests.support.splitting import split_cases


def dev_numbers(project):
    return {int(case.external_id[1:]) for case in project.cases.filter(split="dev")}


def expire_leases(run):
    run.calls.filter(state="claimed").update(due_at=timezone.now() - timedelta(seconds=1))
    tend_leases(run)


def test_test_and_reserve_cases_are_never_sent(db, fake_llm):
    version = connected_judge(fake_llm, cases=10)
    split_cases(project=version.project, test=0.4, reserve=0.2, seed=1)

    run_judge(version)

    assert asked(fake_llm) == sorted(dev_numbers(version.project))
    assert list(Verdict.objects.values_list("before_split", flat=True)) == [False] * 4


def test_a_split_drawn_during_a_run_takes_its_cases_out(db, fake_llm):
    version = connected_judge(fake_llm, cases=10)
    run = start_run(Plan(version))
    step(run)
    split_cases(project=version.project, test=0.4, reserve=0.2, seed=1)

    assert finish(run).state == "finished"
    assert asked(fake_llm) == sorted({1} | dev_numbers(version.project))
    assert progress_of(run).done == progress_of(run).total == len(fake_llm.requests)
    assert Verdict.objects.get(before_split=True).case.external_id == "c1"


def test_one_call_goes_first_and_then_no_more_than_the_concurrency(committed_db, fake_llm):
    run = start_run(Plan(connected_judge(fake_llm, cases=10)), concurrency=3)

    def claim_several(run):
        return claim_calls(run, wanted=10).claims

    [[first]] = filter(None, together(claim_several, [run] * 6))
    run = answer(run, first)
    claimed = [one for several in together(claim_several, [run] * 6) for one in several]

    assert sorted(one.call.case.external_id for one in claimed) == ["c2", "c3", "c4"]


def test_starting_at_the_same_moment_makes_one_run(committed_db, fake_llm):
    version = connected_judge(fake_llm)

    runs = together(lambda _number: start_run(Plan(version)), range(4))

    assert set(runs) == {Run.objects.get()}
    assert Call.objects.count() == 3


def test_stop_keeps_the_call_under_way_and_resume_repeats_none(db, fake_llm):
    version = connected_judge(fake_llm, cases=4)
    run = start_run(Plan(version))
    step(run)
    under_way = claim(run)

    stop_run(run=run)
    assert claim(run) is None
    resumed = start_run(Plan(version))
    answer(run, under_way)

    assert finish(resumed).state == "finished"
    assert (asked(fake_llm), outcomes(version)) == ([1, 2, 3, 4], [True] * 4)
    assert start_run(Plan(version)) is None


def test_a_stopped_run_and_the_next_store_one_verdict_between_them(committed_db, fake_llm):
    version = connected_judge(fake_llm, cases=1)
    under_way = []
    for _run in range(4):
        run = start_run(Plan(version))
        under_way.append(claim(run))
        stop_run(run=run)
    replies = threading.Barrier(4)
    fake_llm.respond = lambda request: (replies.wait(60), verdict(correct="pass"))[1]

    together(lambda claimed: answer(claimed.call.run, claimed), under_way)

    assert (len(fake_llm.requests), Verdict.objects.count()) == (4, 1)


def test_a_case_whose_verdict_is_stored_meanwhile_is_not_sent(db, fake_llm):
    version = connected_judge(fake_llm)
    run = start_run(Plan(version))
    import_entries(VerdictImporter(version, jsonl([{"case": "c3", "correct": "fail"}]), None))

    assert finish(run).state == "finished"
    assert (asked(fake_llm), outcomes(version)) == ([1, 2], [True, True, False])


@pytest.mark.parametrize("late", [verdict(correct="pass"), error(401, "Late"), error(500, "Late")])
def test_a_stale_claim_stores_nothing(db, fake_llm, late):
    run = start_run(Plan(connected_judge(fake_llm, cases=1)))
    stale = claim(run)
    expire_leases(run)
    fresh = claim(run)

    fake_llm.respond = lambda request: late
    answer(run, stale)
    assert (Verdict.objects.count(), Call.objects.get().state) == (0, "claimed")

    fake_llm.respond = lambda request: verdict(correct="fail")
    answer(run, fresh)
    assert (outcomes(run.version), finish(run).state) == ([False], "finished")


def test_a_late_reply_counts_if_nobody_else_has_the_call(db, fake_llm):
    run = start_run(Plan(connected_judge(fake_llm, cases=1)))
    late = claim(run)
    expire_leases(run)

    answer(run, late)

    assert (finish(run).state, asked(fake_llm), outcomes(run.version)) == ("finished", [1], [True])


def test_a_slow_call_keeps_renewing_its_lease(committed_db, fake_llm, monkeypatch):
    monkeypatch.setattr(claims, "LEASE", Lease("due_at", timedelta(seconds=0.15)))
    monkeypatch.setattr(worker, "TENDING_SECONDS", 0)
    run = start_run(Plan(connected_judge(fake_llm, cases=1)))

    def slowly(request):
        first_end = Call.objects.get().due_at
        wait_for(lambda: Call.objects.get().due_at > first_end + claims.LEASE.length, "renewals")
        connections.close_all()
        return verdict(correct="pass")

    fake_llm.respond = slowly
    work_through(run)

    assert (asked(fake_llm), outcomes(run.version)) == ([1], [True])


def test_several_workers_on_one_run_ask_for_each_case_once(committed_db, fake_llm):
    run = start_run(Plan(connected_judge(fake_llm, cases=40)), concurrency=8)

    together(lambda _number: work_through(Run.objects.get(pk=run.pk)), range(3))

    assert sorted(asked(fake_llm)) == list(range(1, 41))
    assert (Verdict.objects.count(), Run.objects.get().state) == (40, "finished")


def test_stopping_and_starting_beside_a_worker_stores_each_verdict_once(committed_db, fake_llm):
    version = connected_judge(fake_llm, cases=30)
    run = start_run(Plan(version))

    def press(button):
        for _time in range(15):
            button(Run.objects.get(pk=run.pk))

    together(press, [work_through, lambda one: stop_run(run=one), lambda one: resume_run(run=one)])

    assert finish(resume_run(run=run)).state == "finished"
    assert (sorted(asked(fake_llm)), Verdict.objects.count()) == (list(range(1, 31)), 30)


def test_a_stopped_run_resumes_where_it_was(db, fake_llm):
    version = connected_judge(fake_llm, cases=4)
    run = step(start_run(Plan(version)))
    stop_run(run=run)
    assert (finish(run).state, progress_of(run).done, progress_of(run).total) == ("stopped", 1, 4)

    assert finish(resume_run(run=run)).state == "finished"
    assert (asked(fake_llm), Run.objects.count()) == ([1, 2, 3, 4], 1)


def test_resuming_a_run_that_a_later_one_overtook_asks_nothing(db, fake_llm):
    fake_llm.respond = lambda request: completion("garbage")
    version = connected_judge(fake_llm)
    run_judge(version)
    overtaken = start_run(Plan(version, Run.Purpose.RETRY))
    stop_run(run=overtaken)
    run_judge(version, Run.Purpose.RETRY)

    assert finish(resume_run(run=overtaken)).state == "finished"
    assert (len(fake_llm.requests), Verdict.objects.count()) == (6, 6)


def test_joining_an_open_run_adds_what_it_lacks(db, fake_llm):
    version = connected_judge(fake_llm, cases=2)
    left_open = step(start_run(Plan(version)))
    add_cases(version.project, [case_row(3)])

    assert run_judge(version, size=2) == left_open
    assert (sorted(asked(fake_llm)), Verdict.objects.count()) == ([1, 1, 2, 2, 3, 3], 6)


def test_a_judge_does_one_kind_of_run_at_a_time(db, fake_llm):
    version = connected_judge(fake_llm)
    stop_run(run=(stopped := start_run(Plan(version))))
    start_run(Plan(version, Run.Purpose.TRIAL))

    for start in (lambda: start_run(Plan(version)), lambda: resume_run(run=stopped)):
        with pytest.raises(Refused, match=r"is busy \(Trial\)"):
            start()


def test_a_retry_asks_again_for_the_unscored_alone(db, fake_llm):
    replies = [
        verdict(correct="fail"),
        completion("garbage"),
        completion("{", finish_reason="length"),
        completion(None, refusal="No."),
        verdict(correct="uncertain"),
        error(400, "Not this one"),
    ]
    fake_llm.respond = lambda request: replies[number_of(request) - 1]
    version = connected_judge(fake_llm, cases=6)
    run_judge(version)
    assert outcomes(version) == [False, "invalid", "truncated", "refused", "uncertain", "error"]
    fake_llm.respond, fake_llm.requests = lambda request: verdict(correct="pass"), []

    run_judge(version, Run.Purpose.RETRY)

    assert (asked(fake_llm), outcomes(version)) == ([2, 3, 4, 5, 6], [False, *[True] * 5])
    assert Verdict.objects.count() == 11
    assert start_run(Plan(version, Run.Purpose.RETRY)) is None


def test_repeats_are_asked_anew_and_show_a_change_of_mind(db, fake_llm):
    version = connected_judge(fake_llm, cases=2)
    run_judge(version)
    fake_llm.respond = lambda request: verdict(correct="pass" if number_of(request) == 1 else "fail")

    run_judge(version, size=3)

    results = results_of(version, version.project.cases.all())
    assert [results[case].repeats for case in sorted(results)] == [[True] * 3, [True, False, False]]
    assert (asked(fake_llm), outcomes(version)) == ([1, 2] * 3, [True, True])


@pytest.mark.parametrize(
    ("cases", "concurrency", "cause"),
    [(0, 1, "no dev cases"), (1, 0, "between 1 and 256"), (1, 257, "1 and 256")],
)
def test_a_run_that_cannot_work_is_refused(db, fake_llm, cases, concurrency, cause):
    with pytest.raises(Refused, match=cause):
        start_run(Plan(connected_judge(fake_llm, cases=cases)), concurrency=concurrency)

    assert not Run.objects.exists()
