"""An error is never a verdict, and no failure keeps a run going for ever."""

import itertools
import threading
import time

import pytest
from django.db import DataError, OperationalError
from django.utils import timezone
from django.utils.http import http_date

from judging.connections import set_price
from judging.kinds import built_prompt
from judging.llm import providers
from judging.llm.providers import failures
from judging.llm.providers.base import CallFailed
from judging.models import Call, Connection, Run, Verdict
from judging.runs import worker
from judging.runs.claims import claim_calls
from judging.runs.lifecycle import resume_run, start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.store_replies import store_arrivals
from judging.runs.worker import send
from judging.tasks import work_on_run
from judging.verdicts.results import accepts
from judging.wording import advice_on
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
from tests.support.fake_llm import FakeLLM, Response, completion, error, verdict, with_usage

pytestmark = pytest.mark.django_db

PASS = verdict(correct="pass")


def failing_on(number, failure):
    return lambda request: failure if number_of(request) == number else PASS


def seconds_until(moment):
    return (moment - timezone.now()).total_seconds()


@either_sdk
@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Unsupported parameter: 'temperature'"),
        (400, "max_tokens is too large: 99999"),
        (400, "'max_tokens' is too large: 9999. The maximum context length is 4096"),
        (400, "Unrecognized request argument supplied: context_length"),
        (400, "Your credit balance is too low"),
        (401, "Incorrect API key"),
        (401, "The token is too long"),
        (403, "Forbidden"),
        (404, "No such model"),
        (429, "insufficient_quota"),
    ],
)
def test_wrong_settings_stop_the_run_at_its_first_call(fake_llm, provider, status, message):
    fake_llm.respond = lambda request: error(status, message)

    run = run_judge(judge_on(provider, fake_llm))

    advice = ". Lower the token cap in the judge's `parameters`." if "is too large" in message else ""
    assert (run.state, run.why_stopped) == ("stopped", f"HTTP {status}: {message}{advice}")
    assert asked(fake_llm) == [1]
    assert not Verdict.objects.exists()


@either_sdk
@pytest.mark.parametrize(
    ("failure", "attempts"),
    [
        (error(500, "Oops"), 3),
        (Response("<html>Sign in</html>"), 3),
        (Response({"choices": []}), 3),
        (Response("{", headers={"Content-Length": 99}), 3),
        (error(400, "Not this one"), 1),
        (Response("{", 500, {"Content-Length": 99}), 3),
    ],
)
def test_a_case_that_fails_is_unscored_and_the_next_run_tries_only_it(fake_llm, provider, failure, attempts):
    fake_llm.respond = failing_on(2, failure)
    version = judge_on(provider, fake_llm)

    assert run_judge(version).state == "finished"
    assert sorted(asked(fake_llm)) == [1, *[2] * attempts, 3]
    assert outcomes(version) == [True, "error", True]
    assert accepts(version, Verdict.objects.get(fault="error")) is None

    fake_llm.respond, fake_llm.requests = lambda request: PASS, []
    run_judge(version)
    assert (asked(fake_llm), outcomes(version)) == ([2], [True] * 3)


@either_sdk
@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (error(400, "the request exceeds the available context size, try increasing it"), "too_long"),
        (error(400, "This model's maximum context length is 4096 tokens."), "too_long"),
        (Response({"error": {"message": "No.", "code": "context_length_exceeded"}}, 400), "too_long"),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "too_long"),
        (error(413, "Entity"), "too_long"),
        (error(429, "Request too large for some-model"), "too_long"),
        (Response({"error": {"message": "No.", "code": "content_filter"}}, 400), "refused"),
        (error(400, "Output blocked by content filtering policy"), "refused"),
    ],
)
def test_an_overlong_or_filtered_first_case_does_not_stop_the_run(fake_llm, provider, failure, cause):
    fake_llm.respond = failing_on(1, failure)
    version = judge_on(provider, fake_llm)

    assert run_judge(version).state == "finished"
    assert (asked(fake_llm), outcomes(version)) == ([1, 2, 3], [cause, True, True])


@pytest.mark.parametrize("reason", ["error", "abort"])
def test_a_reply_that_the_server_gave_up_on_is_a_failed_call(fake_llm, reason):
    fake_llm.respond = failing_on(2, completion('{"correct": "pass"}', finish_reason=reason))
    version = connected_judge(fake_llm)

    run = run_judge(version)

    assert outcomes(version) == [True, "error", True]
    assert advice_on(run, progress_of(run))[0].startswith("The next run makes the failed calls again.")


@pytest.mark.parametrize("purpose", [Run.Purpose.DEV, Run.Purpose.TRIAL])
def test_a_case_that_stopped_one_run_comes_last_in_the_next(fake_llm, purpose):
    fake_llm.respond = failing_on(1, error(400, "Not this one"))
    version = connected_judge(fake_llm)

    assert [run_judge(version, purpose).state for _run in range(2)] == ["stopped", "finished"]
    assert asked(fake_llm) == [1, 2, 3, 1]


def test_a_case_that_stopped_a_run_comes_last_when_it_is_resumed(fake_llm):
    fake_llm.respond = failing_on(1, error(400, "Not this one"))

    run = finish(resume_run(run=run_judge(connected_judge(fake_llm))))

    assert (run.state, run.why_stopped, asked(fake_llm)) == ("finished", "", [1, 2, 3, 1])


def test_a_run_counts_the_uncertain_among_its_unscored(fake_llm):
    replies = {1: PASS, 2: completion("Garbage")}
    fake_llm.respond = lambda request: replies.get(number_of(request), verdict(correct="uncertain"))

    progress = progress_of(run_judge(connected_judge(fake_llm, cases=4)))

    assert progress.faults == {"The reply could not be read": 1, "The judge said uncertain": 2}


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


def test_a_reply_that_never_ends_is_given_up():
    with pytest.raises(CallFailed, match="did not end"):
        failures.read_body(itertools.repeat(""), deadline=time.monotonic() + 0.01)


def test_an_oversized_reply_is_not_stored(fake_llm):
    fake_llm.respond = failing_on(2, Response(" " * (failures.MAX_REPLY_CHARACTERS + 1)))

    run_judge(connected_judge(fake_llm))

    assert Verdict.objects.get(fault="error").explanation == "The reply did not end."


def raising(exception):
    def fail(*arguments, **keywords):
        raise exception

    return fail


@pytest.mark.parametrize("kind", [ZeroDivisionError, DataError])
def test_a_reply_that_cannot_be_recorded_is_not_paid_for_again(fake_llm, monkeypatch, caplog, kind):
    monkeypatch.setattr(built_prompt, "read_reply", raising(kind(*["private"] * 2)))
    run = start_run(Plan(connected_judge(fake_llm)))

    work_on_run(run.pk)
    work_on_run(run.pk)

    run.refresh_from_db()
    assert (run.state, asked(fake_llm)) == ("stopped", [1])
    assert run.why_stopped.startswith(f"Jurat met a fault of its own: {kind.__name__}.")
    assert "'private', 'private'" not in caplog.text


def test_a_database_that_is_away_leaves_the_run_for_the_sweep(fake_llm, monkeypatch):
    monkeypatch.setattr(worker, "claim_calls", raising(OperationalError()))
    run = start_run(Plan(connected_judge(fake_llm)))

    with pytest.raises(OperationalError):
        work_on_run(run.pk)

    assert Run.objects.get().state == "running"
    monkeypatch.undo()
    work_on_run(run.pk)
    assert outcomes(run.version) == [True] * 3
