"""A run goes on rightly after a stop, and after the clock is corrected."""

import pytest

from judging.connections import set_limits, set_price
from judging.models import Run
from judging.runs.claims import claim_calls, tend_leases
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.store_replies import store_arrivals
from judging.runs.worker import send
from tests.judging.driving import connected_judge, finish, judge_on, run_judge, step
from tests.support.fake_llm import Response, verdict, with_usage

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("minutes", [3, 220])
def test_a_clock_set_back_stalls_no_run(fake_llm, move_clock, minutes):
    move_clock(minutes)
    run = start_run(Plan(connected_judge(fake_llm, cases=30)), concurrency=2)
    for _ in range(10):
        step(run)
    run.refresh_from_db()
    assert len(claim_calls(run, wanted=2).claims) == 2
    set_limits(name="local", requests_per_minute=10**9)

    move_clock(0)
    run = Run.objects.get()
    tend_leases(run)

    progress = progress_of(run)
    assert (progress.minutes_left, progress.pause_seconds, progress.under_way) == (None, 0, 0)
    assert claim_calls(run, wanted=2).claims


def test_a_back_off_lasts_no_longer_than_it_was_meant_to(fake_llm, move_clock):
    fake_llm.respond = lambda request: Response({}, status=429, headers={"Retry-After": "30"})
    move_clock(5)
    run = start_run(Plan(connected_judge(fake_llm)))
    run = store_arrivals(run, [send(claim) for claim in claim_calls(run, wanted=1).claims])
    assert not claim_calls(run, wanted=1).claims

    move_clock(0)

    assert claim_calls(run, wanted=1).claims


def test_starting_a_stopped_run_again_keeps_what_it_has_spent(fake_llm):
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), 10, 100)
    version = judge_on("openai", fake_llm, cases=5)
    set_price(name="local", model="some-model", input_price=0, output_price=10_000)

    for _ in range(3):
        finish(start_run(Plan(version), spending_cap=2.5))
    assert len(fake_llm.requests) == 2

    finish(start_run(Plan(version), spending_cap=5.5))
    assert [(run.state, run.spent) for run in Run.objects.order_by("pk")[2:]] == [
        ("stopped", 2),
        ("finished", 5),
    ]
    assert run_judge(version, size=2).spent == 5


def test_a_cap_holds_when_thinking_runs_past_the_token_cap(fake_llm):
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), 10, 10_000)
    version = judge_on("openai", fake_llm, cases=30)
    set_price(name="local", model="some-model", input_price=0, output_price=100)

    assert run_judge(version, spending_cap=3.5, concurrency=16).spent == 3
