"""An error is never a verdict, and no failure keeps a run going for ever."""

import itertools
import time

import pytest
from django.utils import timezone
from django.utils.http import http_date
from judging.calls import claim_call

from judging import calls, provider
from judging.models import Call, Connection, Verdict
from judging.runs import start_run
from tests.judging.driving import (
    JUDGE,
    asked,
    connected_judge,
    finish,
    number_of,
    outcomes,
    run_judge,
    skip_waits,
    step,
)
from tests.support.build import make_judge
from tests.support.fake_llm import FakeLLM, Response, error, verdict

pytestmark = pytest.mark.django_db

PASS = verdict(correct="pass")


def failing_on(number, failure):
    return lambda request: failure if number_of(request) == number else PASS


def seconds_until(moment):
    return (moment - timezone.now()).total_seconds()


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Unsupported parameter: 'temperature'"),
        (400, "max_tokens is too large: 99999"),
        (400, "'max_tokens' is too large: 9999. The maximum context length is 4096"),
        (401, "Incorrect API key"),
        (401, "The token is too long"),
        (403, "Forbidden"),
        (404, "No such model"),
        (429, "insufficient_quota"),
    ],
)
def test_wrong_settings_stop_the_run_at_its_first_call(fake_llm, status, message):
    fake_llm.respond = lambda request: error(status, message)

    run = run_judge(connected_judge(fake_llm))

    assert (run.state, run.message) == ("stopped", f"HTTP {status}: {message}")
    assert asked(fake_llm) == [1]
    assert not Verdict.objects.exists()


@pytest.mark.parametrize(
    ("failure", "attempts"),
    [
        (error(500, "Oops"), 3),
        (Response("<html>Sign in</html>"), 3),
        (Response({"choices": []}), 3),
        (Response("{", headers={"Content-Length": 99}), 3),
        (error(400, "Not this one"), 1),
        (error(429, "Request too large for some-model"), 1),
    ],
)
def test_a_case_that_fails_is_unscored_and_the_next_run_tries_only_it(fake_llm, failure, attempts):
    fake_llm.respond = failing_on(2, failure)
    version = connected_judge(fake_llm)

    assert run_judge(version).state == "finished"
    assert sorted(asked(fake_llm)) == [1, *[2] * attempts, 3]
    assert outcomes(version) == [True, "error", True]
    assert version.accepts(Verdict.objects.get(fault="error")) is None

    fake_llm.respond, fake_llm.requests = lambda request: PASS, []
    run_judge(version)
    assert (asked(fake_llm), outcomes(version)) == ([2], [True] * 3)


def test_an_overlong_first_case_does_not_stop_the_run(fake_llm):
    fake_llm.respond = failing_on(1, error(400, "the request exceeds the available context size"))
    version = connected_judge(fake_llm)

    assert run_judge(version).state == "finished"
    assert outcomes(version) == ["error", True, True]


def test_a_case_that_stopped_one_run_comes_last_in_the_next(fake_llm):
    fake_llm.respond = failing_on(1, error(400, "Not this one"))
    version = connected_judge(fake_llm)

    assert [run_judge(version).state for _run in range(2)] == ["stopped", "finished"]
    assert asked(fake_llm) == [1, 2, 3, 1]


def test_each_retry_waits_twice_as_long(fake_llm):
    fake_llm.respond = lambda request: error(500, "Oops")
    run = start_run(version=connected_judge(fake_llm, cases=1))

    for seconds in (1, 2):
        before = timezone.now()
        step(run)
        due_at = Call.objects.get().due_at
        assert seconds_until(due_at) <= seconds <= (due_at - before).total_seconds()
        skip_waits()

    fake_llm.respond = lambda request: PASS
    assert finish(run).state == "finished"
    assert outcomes(run.version) == [True]


@pytest.mark.parametrize(
    ("header", "seconds"),
    [(lambda: 120, 120), (lambda: http_date(time.time() + 120), 120), (lambda: 9999, 600)],
)
def test_retry_after_holds_back_every_run_on_the_connection(fake_llm, header, seconds):
    version = connected_judge(fake_llm)
    run = start_run(version=version)
    other = start_run(version=make_judge(version.project, JUDGE.replace("judge", "other")))
    step(run)
    fake_llm.respond = lambda request: error(429, "Slow down", retry_after=header())

    step(run)

    assert seconds - 30 < seconds_until(Connection.objects.get().paused_until) <= seconds
    assert (claim_call(run.pk), claim_call(other.pk)) == (None, None)
    fake_llm.respond = lambda request: PASS
    finish(run)
    assert (asked(fake_llm), outcomes(version)) == ([1, 2, 2, 3], [True] * 3)


@pytest.mark.parametrize(("status", "attempts"), [(429, 10), (502, 4), (503, 4)])
def test_a_lasting_outage_stops_the_run_and_blames_no_case(fake_llm, status, attempts):
    version = connected_judge(fake_llm, cases=20)
    run = start_run(version=version)
    step(run)
    fake_llm.respond = lambda request: error(status, "Not now")

    assert finish(run).message == f"HTTP {status}: Not now"
    assert (asked(fake_llm), outcomes(version)) == ([1, *[2] * attempts], [True])


def test_an_endpoint_that_dies_stops_the_run_and_keeps_its_verdicts():
    with FakeLLM() as server:
        version = connected_judge(server, cases=20)
        run = start_run(version=version)
        step(run)
        step(run)

    run = finish(run)

    assert run.state == "stopped"
    assert run.message.startswith(f"No reply from {server.url}")
    assert outcomes(version) == [True, True]
    assert start_run(version=version).calls.count() == 18


def test_a_reply_that_never_ends_is_given_up():
    with pytest.raises(provider.CallFailed, match="did not end"):
        provider._read_body(itertools.repeat(""), deadline=time.monotonic() + 0.01)


def test_an_oversized_reply_is_not_stored(fake_llm):
    fake_llm.respond = failing_on(2, Response(" " * (provider.MAX_REPLY_CHARACTERS + 1)))

    run_judge(connected_judge(fake_llm))

    assert Verdict.objects.get(fault="error").explanation == "The reply did not end."


def test_a_reply_that_cannot_be_recorded_is_not_paid_for_again(fake_llm, monkeypatch):
    monkeypatch.setattr(calls, "read_reply", lambda text, questions: 1 / 0)

    run = run_judge(connected_judge(fake_llm))

    assert (run.message, asked(fake_llm)) == ("The call raised ZeroDivisionError.", [1])
