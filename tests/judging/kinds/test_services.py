import pytest

from judging.connections import save_connection
from judging.models import Exchange, Run
from tests.judging.driving import outcomes, run_judge
from tests.support import build
from tests.support.fake_llm import Response, error

KEY = "a-long-enough-secret"


@pytest.fixture
def version(db, fake_llm, monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    save_connection(name="ours", provider="http", base_url=f"{fake_llm.url}/judge", key_env="JUDGE_KEY")
    text = "{name: ours, connection: ours, fields: [input, answer], threshold: 0.5}"
    return build.make_judge(build.make_project(cases=2), text)


def test_a_service_gets_the_case_and_its_key_which_is_never_stored(version, fake_llm):
    fake_llm.respond = lambda request: Response({"score": int("1" in request.body["answer"]), "reason": KEY})

    run_judge(version)

    first = fake_llm.requests[0]
    assert (first.path, first.body) == ("/v1/judge", {"input": "Question 1?", "answer": "Answer 1."})
    assert first.headers["authorization"] == f"Bearer {KEY}"
    assert outcomes(version) == [True, False]
    assert KEY not in str(list(Exchange.objects.values()))


def test_it_is_retried_as_any_endpoint_is(version, fake_llm):
    replies = [
        error(429, "Slow down", retry_after=1),
        error(500, "Oops"),
        Response("0.9"),
        Response("<html>"),
    ]
    fake_llm.respond = lambda request: replies.pop(0)

    run_judge(version)

    assert (sorted(map(str, outcomes(version))), replies) == (["True", "invalid"], [])


@pytest.mark.parametrize("reply", [error(401, "Who are you"), Response("", 307, {"Location": "/elsewhere"})])
def test_a_refusal_or_a_redirect_stops_the_run_at_its_first_call(version, fake_llm, reply):
    fake_llm.respond = lambda request: reply

    run = run_judge(version)

    assert (run.state, len(fake_llm.requests), outcomes(version)) == (Run.State.STOPPED, 1, [])
    assert f"HTTP {reply.status}" in run.why_stopped


@pytest.mark.parametrize("keys", ["name: other", "name: ours, seed: 1"])
def test_another_judge_or_seed_asks_the_service_afresh(version, fake_llm, keys):
    fake_llm.respond = lambda request: Response("1")
    run_judge(version)
    fake_llm.respond = lambda request: Response("0")

    later = build.make_judge(
        version.project, f"{{{keys}, connection: ours, fields: [input, answer], threshold: 0.5}}"
    )
    run_judge(later)

    assert outcomes(later) == [False, False]
