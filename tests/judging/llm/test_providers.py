"""Both official SDKs on the wire: what they send, what is kept of it, and what becomes of the key."""

import json
import logging

import pytest
from django.apps import apps

from common.errors import Refused
from judging.connections import set_price
from judging.llm.providers import openai_chat
from judging.models import Exchange, Run, Verdict
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.wording import advice_on
from tests.judging.driving import asked, either_sdk, judge_on, outcomes, run_judge
from tests.support.build import add_cases, case_row
from tests.support.fake_llm import FakeLLM, Response, completion, error, message, verdict, with_usage

pytestmark = pytest.mark.django_db

KEY = "sk-test/0123456789abcdef"
PASSES = '{"correct": {"quote": "", "explanation": "", "label": "pass"}}'
FAILS = PASSES.replace("pass", "fail")
GRADED = """
criteria:
  correct: {question: Right?, labels: [Pass, Fail], failing: [Fail]}
  depth: {question: How deep?, scale: {1: Shallow, 2: Fair, 3: Deep}, accept_from: 2}
"""


def everything_stored():
    return repr([list(model._base_manager.values()) for model in apps.get_models()])


def keywords(schema):
    inner = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
    return set(schema).union(*map(keywords, inner))


@either_sdk
def test_the_schema_is_one_that_every_server_takes(fake_llm, provider):
    run_judge(judge_on(provider, fake_llm, cases=1, rubric=GRADED))

    [request] = fake_llm.requests
    if provider == "openai":
        form, system = request.body["response_format"], request.body["messages"][0]["content"]
        assert (request.path, form["json_schema"]["strict"]) == ("/v1/chat/completions", True)
        schema = form["json_schema"]["schema"]
    else:
        form, system = request.body["output_config"]["format"], request.body["system"]
        assert (request.path, "anthropic-version" in request.headers) == ("/v1/messages", True)
        schema = form["schema"]
    assert form["type"] == "json_schema"
    assert keywords(schema) == {"type", "properties", "required", "additionalProperties", "enum", "items"}
    for record in (schema, *schema["properties"].values()):
        assert (record["required"], record["additionalProperties"]) == (list(record["properties"]), False)
    correct, depth = (item["properties"] for item in schema["properties"].values())
    assert list(correct) == ["quote", "explanation", "label"]
    assert correct["label"]["enum"] == ["pass", "fail", "uncertain"]
    assert depth["label"]["enum"] == ["1", "2", "3", "uncertain"]
    # llama.cpp does not show the schema to the model.
    assert all(f'"{key}"' in system for key in depth)
    assert "step" not in system.lower()


@pytest.mark.parametrize(
    ("provider", "parameters", "own"),
    [
        ("openai", {}, {"response_format"}),
        ("openai", {"max_completion_tokens": 900, "reasoning_effort": "low"}, {"response_format"}),
        ("openai", {"max_tokens": 90, "temperature": 0, "stop": None}, {"response_format"}),
        ("anthropic", {"max_tokens": 64_000}, {"system", "output_config"}),
        ("anthropic", {"max_tokens": 90, "temperature": 0}, {"system", "output_config"}),
    ],
)
def test_no_cap_or_sampling_parameter_is_added_or_renamed(fake_llm, provider, parameters, own):
    run_judge(judge_on(provider, fake_llm, cases=1, parameters=json.dumps(parameters)[1:-1]))

    body = fake_llm.requests[0].body
    assert {name: body[name] for name in body.keys() - own - {"model", "messages"}} == parameters


def test_anthropic_is_not_called_without_a_token_cap(fake_llm):
    with pytest.raises(Refused, match="needs `max_tokens`"):
        start_run(Plan(judge_on("anthropic", fake_llm, parameters="")))

    assert not Run.objects.exists()


def test_anthropics_other_output_settings_go_beside_the_schema(fake_llm):
    run_judge(judge_on("anthropic", fake_llm, parameters="max_tokens: 9, output_config: {effort: low}"))

    assert list(fake_llm.requests[0].body["output_config"]) == ["effort", "format"]


def test_openai_itself_is_told_not_to_store(fake_llm, monkeypatch):
    monkeypatch.setattr(openai_chat, "URL", fake_llm.url)

    run_judge(judge_on("openai", fake_llm, cases=1, key_env=""))

    assert fake_llm.requests[0].body["store"] is False


@pytest.mark.parametrize(
    ("stop_reason", "expected"),
    [
        ("end_turn", True),
        ("refusal", "refused"),
        ("schema_enforcement_failed", "invalid"),
        *(
            (reason, "truncated")
            for reason in ("max_tokens", "stop_sequence", "tool_use", "pause_turn", None, "not_yet_known")
        ),
        ("model_context_window_exceeded", "truncated"),
    ],
)
def test_anthropics_reply_is_read_only_at_the_end_of_its_turn(fake_llm, stop_reason, expected):
    fake_llm.respond = lambda request: message(PASSES, stop_reason=stop_reason)

    assert outcomes(run_judge(judge_on("anthropic", fake_llm, cases=1)).version) == [expected]


@either_sdk
def test_only_the_text_parts_of_a_reply_are_read(fake_llm, provider):
    parts = [{"type": "thinking", "thinking": PASSES}, {"type": "text", "text": FAILS}]
    fake_llm.respond = lambda request: completion(parts) if provider == "openai" else message(*parts)

    assert outcomes(run_judge(judge_on(provider, fake_llm, cases=1)).version) == [False]


@either_sdk
def test_request_and_reply_are_kept_byte_for_byte(fake_llm, provider):
    reply = completion(PASSES) if provider == "openai" else message(PASSES)
    text = json.dumps(reply.body | {"more": "Привет"}, indent=3, ensure_ascii=False) + "\r\n"
    fake_llm.respond = lambda request: Response(text)
    version = judge_on(provider, fake_llm, cases=0, parameters="temperature: 0.5, max_tokens: 9")
    add_cases(version.project, [case_row(1, answer='Привет "\\ \t \u2028 😀')])

    run_judge(version)

    exchange = Exchange.objects.get()
    assert (exchange.request.encode(), exchange.reply) == (fake_llm.requests[0].raw, text)
    assert Verdict.objects.get().exchange_ids == [exchange.pk]


@either_sdk
@pytest.mark.parametrize("finish_reason", ["stop", "length", "content_filter"])
def test_usage_cost_time_and_the_model_that_answered_are_kept(fake_llm, provider, finish_reason):
    reply = completion(PASSES, finish_reason=finish_reason, model="some-model-0613")
    fake_llm.respond = lambda request: with_usage(reply, 300, 50)
    version = judge_on(provider, fake_llm, cases=1)
    set_price(name="local", model="some-model", input_price=2, output_price=10)

    run = run_judge(version)

    for kept in (Exchange.objects.get(), Verdict.objects.get()):
        assert (kept.model, kept.input_tokens, kept.output_tokens) == ("some-model-0613", 300, 50)
        assert kept.cost == run.spent == pytest.approx(0.0011)
        assert kept.seconds > 0
    assert any("Raise max_tokens" in line for line in advice_on(run, progress_of(run))) == (
        finish_reason == "length"
    )


def test_anthropics_cached_tokens_count_as_input(fake_llm):
    usage = {"input_tokens": 5, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 40}
    fake_llm.respond = lambda request: message(PASSES, **usage)

    run_judge(judge_on("anthropic", fake_llm, cases=1))

    assert Verdict.objects.values_list("input_tokens", "looks_cut").get() == (245, False)


@pytest.mark.parametrize("count", [None, -1, "many", True, 10**30])
def test_a_count_that_cannot_be_true_is_unknown(fake_llm, count):
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), count, count)

    run_judge(judge_on("openai", fake_llm, cases=1))

    assert Verdict.objects.values_list("input_tokens", "output_tokens", "fault").get() == (None, None, "")


@either_sdk
@pytest.mark.parametrize("key_env", [None, "JUDGE_KEY"])
def test_the_sdks_own_variables_have_no_effect(fake_llm, monkeypatch, provider, key_env):
    monkeypatch.setenv("JUDGE_KEY", f"{KEY}\n")
    for name in ("API_KEY", "AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "PROFILE"):
        monkeypatch.setenv(f"{provider.upper()}_{name}", "ambient")
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Gateway: ambient\nAuthorization: ambient")
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", f"{fake_llm.url}/ambient")

    run_judge(judge_on(provider, fake_llm, cases=1, key_env=key_env))

    [request] = fake_llm.requests
    assert "ambient" not in repr(request)
    expected = {"authorization": f"Bearer {KEY}"} if provider == "openai" else {"x-api-key": KEY}
    sent = {name: request.headers[name] for name in request.headers.keys() & {"authorization", "x-api-key"}}
    assert sent == (expected if key_env else {})


@either_sdk
@pytest.mark.parametrize("kind", ["error", "page", "reply", "escaped reply", "escaped error", "link"])
def test_a_key_that_the_server_repeats_reaches_no_table_or_log(fake_llm, monkeypatch, caplog, provider, kind):
    monkeypatch.setenv("JUDGE_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    reply = (completion if provider == "openai" else message)(f"You sent {KEY}", model=KEY)
    fake_llm.respond = lambda request: {
        "error": error(401, f"Wrong key: {KEY}"),
        "page": Response(f"<p>{KEY}</p>"),
        "reply": reply,
        "escaped reply": Response(json.dumps(reply.body).replace("/", "\\/")),
        "escaped error": Response(json.dumps({"detail": KEY}).replace("/", "\\/"), 401),
        "link": Response(f"<a href='?key={KEY.replace('/', '%2F')}'>{KEY.replace('/', '&#47;')}</a>", 403),
    }[kind]

    run_judge(judge_on(provider, fake_llm, cases=1, key_env="JUDGE_KEY"))

    assert "[key]" in everything_stored()
    assert KEY.partition("/")[2] not in everything_stored() + caplog.text


@either_sdk
def test_neither_sdk_follows_a_redirect(fake_llm, provider):
    with FakeLLM() as elsewhere:
        fake_llm.respond = lambda request: error(307, "Moved", location=elsewhere.url)
        run = run_judge(judge_on(provider, fake_llm))

    assert (run.why_stopped, asked(fake_llm), elsewhere.requests) == ("HTTP 307: Moved", [1], [])
