"""Waiting out an endpoint that is busy or down, and telling that from a bad case."""

import threading
import time

import pytest
from django.utils import timezone
from django.utils.http import http_date

from judging.connections import set_price
from judging.llm import providers
from judging.models import Call, Connection, Run, Verdict
from judging.runs.claims import claim_calls
from judging.runs.lifecycle import resume_run, start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.store_replies import store_arrivals
from judging.runs.worker import send
from tests.judging.driving import (
    CONTROL,
    asked,
    claim,
    connected_judge,
    either_sdk,
    finish,
    judge_on,
    number_of,
    outcomes,
    run_judge,
    second_judge,
    skip_waits,
    step,
)
from tests.judging.runs.test_failures import PASS
from tests.support.fake_llm import FakeLLM, completion, error, with_usage

pytestmark = pytest.mark.django_db


def seconds_until(moment):
    return (moment - timezone.now()).total_seconds()


def test_each_retry_waits_twice_as_long(fake_llm):
    fake_llm.respond = lambda request: error(500, "Oops")
    run = start_run(Plan(connected_judge(fake_llm, cases=1)))

    for seconds in (1, 2):
        before = timezone.now()
        step(run)
        due_at = Call.objects.get().due_at
        assert seconds_until(due_at) <= seconds <= (due_at - before).total_seconds()
        skip_waits()

    fake_llm.respond = lambda request: PASS
    assert finish(run).state == "finished"
    assert outcomes(run.version) == [True]


@either_sdk
@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (lambda: {"retry_after": 120}, 120),
        (lambda: {"retry_after": http_date(time.time() + 120)}, 120),
        (lambda: {"retry_after_ms": 120_000}, 120),
        (lambda: {"retry_after": 9999}, 600),
    ],
)
def test_retry_after_holds_back_every_run_on_the_connection(fake_llm, provider, header, seconds):
    version = judge_on(provider, fake_llm)
    run = start_run(Plan(version))
    other = start_run(Plan(second_judge(version)))
    step(run)
    fake_llm.respond = lambda request: error(429, "Slow down", **header())

    step(run)

    assert seconds - 30 < seconds_until(Connection.objects.get().paused_until) <= seconds
    assert (claim(run), claim(other)) == (None, None)
    fake_llm.respond = lambda request: PASS
    finish(run)
    assert (asked(fake_llm), outcomes(version)) == ([1, 2, 2, 3], [True] * 3)


@either_sdk
@pytest.mark.parametrize(("status", "attempts"), [(429, 10), (502, 4), (503, 4), (529, 4)])
def test_a_lasting_outage_stops_the_run_and_blames_no_case(fake_llm, provider, status, attempts):
    version = judge_on(provider, fake_llm, cases=20)
    run = start_run(Plan(version))
    step(run)
    fake_llm.respond = lambda request: error(status, "Not now")

    assert finish(run).message == f"HTTP {status}: Not now"
    assert (asked(fake_llm), outcomes(version)) == (
        [1, *[2] * attempts, *[CONTROL] * (status != 429)],
        [True],
    )


@pytest.mark.parametrize(
    ("provider", "status", "bad"),
    [
        ("openai", 500, {1}),
        ("anthropic", 503, {1}),
        ("openai", 502, {4}),
        ("anthropic", 502, {2, 3}),
        ("openai", 403, {2}),
        ("anthropic", 400, {2}),
    ],
)
def test_cases_that_a_gateway_always_fails_on_let_every_run_finish(fake_llm, provider, status, bad):
    fake_llm.respond = lambda request: error(status, "Upstream") if number_of(request) in bad else PASS
    version = judge_on(provider, fake_llm, cases=4)

    assert [run_judge(version, concurrency=2).state for _run in range(2)] == ["finished"] * 2
    assert outcomes(version) == ["error" if number in bad else True for number in (1, 2, 3, 4)]


def test_a_case_that_always_fails_does_not_keep_the_others_from_a_retry(fake_llm):
    replies = {2: error(400, "Not this one"), 3: completion("Garbage")}
    fake_llm.respond = lambda request: replies.get(number_of(request), PASS)
    version = connected_judge(fake_llm)
    run_judge(version)
    del replies[3]

    assert run_judge(version, Run.Purpose.RETRY).state == "finished"
    assert outcomes(version) == [True, "error", True]


def test_access_that_is_withdrawn_during_a_run_stops_it(fake_llm):
    run = step(start_run(Plan(connected_judge(fake_llm))))
    fake_llm.respond = lambda request: error(403, "No more")

    assert (finish(run).why_stopped, outcomes(run.version)) == ("HTTP 403: No more", [True])


def test_a_rate_limit_that_speaks_of_tokens_is_waited_out(fake_llm):
    replies = [error(429, "Quota exceeded: input token count limit per model per minute")]
    fake_llm.respond = lambda request: replies.pop() if replies else PASS
    version = connected_judge(fake_llm, cases=1)

    assert (run_judge(version).state, outcomes(version)) == ("finished", [True])


def test_the_request_that_tells_a_bad_case_from_an_outage_is_paid_for_and_gives_no_verdict(fake_llm):
    fake_llm.respond = lambda request: (
        with_usage(PASS, 7, 3) if number_of(request) == CONTROL else error(502, "Upstream")
    )
    version = connected_judge(fake_llm, cases=1)
    set_price(name="local", model="some-model", input_price=1e6, output_price=1e6)

    run = run_judge(version)

    assert (asked(fake_llm), run.spent, progress_of(run).requests) == ([1, 1, 1, 1, CONTROL], 10, 1)
    assert "Question" not in fake_llm.requests[-1].material
    assert list(Verdict.objects.values_list("fault", "answers", "exchange_ids")) == [("error", {}, [])]


@pytest.mark.parametrize("status", [500, 503])
def test_an_endpoint_that_is_down_from_the_start_blames_no_case(fake_llm, status):
    fake_llm.respond = lambda request: error(status, "Down")
    version = connected_judge(fake_llm, cases=1)

    assert (run_judge(version).state, outcomes(version)) == ("stopped", [])


def test_an_endpoint_that_takes_a_few_calls_at_a_time_is_no_outage(fake_llm):
    version = connected_judge(fake_llm, cases=16)
    run = start_run(Plan(version), concurrency=16)

    while (turn := claim_calls(run, wanted=16)).run.is_running:
        fake_llm.respond = lambda request: error(429, "One at a time")
        store_arrivals(run, [send(claimed) for claimed in turn.claims[1:]])
        assert seconds_until(Connection.objects.get().paused_until) <= 1
        fake_llm.respond = lambda request: PASS
        run = store_arrivals(run, [send(claimed) for claimed in turn.claims[:1]])
        skip_waits()

    assert (turn.run.state, outcomes(version)) == ("finished", [True] * 16)


def test_a_bad_case_beside_a_rate_limit_does_not_stop_the_run(fake_llm):
    version = connected_judge(fake_llm)
    run = step(start_run(Plan(version)))
    fake_llm.respond = lambda request: error(429 if number_of(request) == 2 else 400, "No")

    store_arrivals(run, [send(claimed) for claimed in claim_calls(run, wanted=2).claims])

    fake_llm.respond = lambda request: PASS
    assert (finish(run).state, outcomes(version)) == ("finished", [True, True, "error"])


@pytest.mark.parametrize(("status", "blamed"), [(500, 0), (400, 9)])
def test_when_every_case_starts_to_fail_the_run_stops(fake_llm, status, blamed):
    version = connected_judge(fake_llm, cases=40)
    run = step(start_run(Plan(version)))
    fake_llm.respond = lambda request: error(status, "Broken")

    run = finish(run)

    assert (run.state, run.why_stopped, len(fake_llm.requests)) == ("stopped", f"HTTP {status}: Broken", 15)
    assert outcomes(version) == [True, *["error"] * blamed]
    fake_llm.respond = lambda request: PASS
    assert (finish(resume_run(run=run)).state, outcomes(version)) == ("finished", [True] * 40)


def test_many_bad_cases_among_good_ones_do_not_stop_the_run(fake_llm):
    fake_llm.respond = lambda request: PASS if number_of(request) % 2 else error(500, "Not this one")
    version = connected_judge(fake_llm, cases=24)

    assert run_judge(version, concurrency=4).state == "finished"
    assert outcomes(version) == [True, "error"] * 12


@either_sdk
def test_a_case_on_which_the_server_stays_silent_does_not_stop_the_run(fake_llm, monkeypatch, provider):
    version, released = judge_on(provider, fake_llm, cases=2), threading.Event()
    run = step(start_run(Plan(version)))
    client = providers.PROVIDERS[provider]._client(run.connection.base_url, "")
    monkeypatch.setattr(client, "timeout", type(client.timeout)(60, read=0.05))
    fake_llm.respond = lambda request: (released.wait(60), PASS)[1]

    run = finish(run)

    released.set()
    assert (run.state, outcomes(version)) == ("finished", [True, "error"])


def test_after_a_pause_one_call_goes_first_again(fake_llm):
    run = step(start_run(Plan(connected_judge(fake_llm, cases=9))))
    fake_llm.respond = lambda request: error(503, "Loading")
    run = store_arrivals(run, [send(claimed) for claimed in claim_calls(run, wanted=4).claims])
    skip_waits()

    assert len(claim_calls(run, wanted=4).claims) == 1
    assert claim(run) is None


@either_sdk
def test_an_endpoint_that_dies_stops_the_run_and_keeps_its_verdicts(provider):
    with FakeLLM() as server:
        version = judge_on(provider, server, cases=20)
        run = start_run(Plan(version))
        step(run)
        step(run)

    run = finish(run)

    assert run.state == "stopped"
    assert run.why_stopped.startswith(f"No reply from {run.connection.base_url}")
    assert outcomes(version) == [True, True]
    assert start_run(Plan(version)).calls.count() == 18
