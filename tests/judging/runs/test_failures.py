"""An error is never a verdict, and no failure keeps a run going for ever."""

import itertools
import time

import pytest
from django.db import DataError, OperationalError

from judging.kinds import built_prompt
from judging.llm.providers import failures
from judging.llm.providers.base import CallFailed
from judging.models import Run, Verdict
from judging.runs import worker
from judging.runs.lifecycle import resume_run, start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.tasks import work_on_run
from judging.verdicts.results import accepts
from judging.wording import advice_on
from tests.judging.driving import (
    asked,
    connected_judge,
    either_sdk,
    finish,
    judge_on,
    number_of,
    outcomes,
    run_judge,
)
from tests.support.fake_llm import Response, completion, error, verdict

pytestmark = pytest.mark.django_db

PASS = verdict(correct="pass")


def failing_on(number, failure):
    return lambda request: failure if number_of(request) == number else PASS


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
