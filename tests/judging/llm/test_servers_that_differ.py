"""Servers that copy OpenAI's API, but not quite."""

import pytest

from judging.connections import set_price
from judging.models import Exchange, Run
from tests.judging.driving import judge_on, outcomes, run_judge
from tests.support.fake_llm import Response, completion, error, verdict

pytestmark = pytest.mark.django_db

PASSES = '{"correct": {"quote": "", "explanation": "Fine.", "label": "pass"}}'


@pytest.mark.parametrize(("asked", "sent"), [("json_object", {"type": "json_object"}), ("none", None)])
def test_a_server_without_schemas_is_told_of_and_then_works(fake_llm, asked, sent):
    def respond(request):
        if request.body.get("response_format", {}).get("type") == "json_schema":
            return error(400, "This response_format type is unavailable now")
        return completion(f"Here is my JSON:\n{PASSES}\nAnything else?")

    fake_llm.respond = respond
    first = judge_on("openai", fake_llm)
    assert "response_format: json_object" in run_judge(first).why_stopped

    second = judge_on("openai", fake_llm, parameters=f"response_format: {asked}", slug="second")
    run_judge(second)

    body = fake_llm.requests[-1].body
    assert (outcomes(second), body.get("response_format")) == ([True] * 3, sent)
    # DeepSeek refuses `json_object` unless the prompt has this word.
    assert "json" in body["messages"][0]["content"].lower()


def test_an_error_inside_a_200_counts_as_its_status(fake_llm):
    replies = [Response({"error": {"code": 429, "message": "Slow down"}})] * 5
    fake_llm.respond = lambda request: replies.pop() if replies else verdict(correct="pass")
    version = judge_on("openai", fake_llm)
    run_judge(version)
    assert outcomes(version) == [True] * 3

    fake_llm.respond = lambda request: Response({"error": {"code": 402, "message": "No credits"}})
    run = run_judge(version, size=2)
    assert (run.state, "No credits" in run.why_stopped) == (Run.State.STOPPED, True)


@pytest.mark.parametrize("message", [{}, {"message": {"role": "assistant", "content": None}}])
def test_geminis_filter_refuses_a_case_once(fake_llm, message):
    choice = {"finish_reason": "content_filter: PROHIBITED_CONTENT", **message}
    fake_llm.respond = lambda request: Response({"model": "gemini", "choices": [choice]})
    version = judge_on("openai", fake_llm)

    run_judge(version)

    assert (outcomes(version), len(fake_llm.requests)) == (["refused"] * 3, 3)


def test_anthropics_spending_limit_stops_the_run_at_once(fake_llm):
    details = {
        "message": "You have reached your limit.",
        "details": {"error_code": "enforced_spend_limit_reached"},
    }
    fake_llm.respond = lambda request: Response({"error": details}, 429, {"x-should-retry": "false"})

    run = run_judge(judge_on("anthropic", fake_llm))

    assert (run.state, len(fake_llm.requests)) == (Run.State.STOPPED, 1)


@pytest.mark.parametrize(("prompt", "expected"), [(300, []), (4000, ["too_long"] * 3)])
def test_vllm_blames_the_token_cap_unless_the_prompt_is_long(fake_llm, prompt, expected):
    fake_llm.respond = lambda request: error(
        400,
        "This model's maximum context length is 4096 tokens. However, you requested 4000 output tokens "
        f"and your prompt contains {prompt} input tokens.",
    )
    version = judge_on("openai", fake_llm)

    run = run_judge(version)

    assert outcomes(version) == expected
    assert ("Lower the token cap" in run.why_stopped) == (not expected)


@pytest.mark.parametrize(("thought", "outcome"), [(PASSES, True), (f"Perhaps {PASSES}? No.", "invalid")])
def test_a_reply_that_is_only_in_the_reasoning(fake_llm, thought, outcome):
    fake_llm.respond = lambda request: completion(None, reasoning_content=thought)
    version = judge_on("openai", fake_llm, cases=1)

    run_judge(version)

    assert outcomes(version) == [outcome]


def test_cached_input_has_its_own_price(fake_llm):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 800}}
    fake_llm.respond = lambda request: Response(completion(PASSES).body | {"usage": usage})
    version = judge_on("openai", fake_llm, cases=1)
    set_price(name="local", model="some-model", input_price=10, output_price=100, cached_price=1)

    run_judge(version)

    assert Exchange.objects.get().cost == pytest.approx((200 * 10 + 800 * 1 + 10 * 100) / 1e6)
