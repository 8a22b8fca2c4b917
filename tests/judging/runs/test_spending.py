"""The estimate, the spending cap and the cache."""

import pytest

from common.errors import Refused
from judging.connections import save_connection, set_price
from judging.llm.costs import money, most_cost
from judging.models import Call, Run, Verdict
from judging.runs.claims import claim_calls
from judging.runs.lifecycle import estimate_plan, resume_run, start_run
from judging.runs.plans import Plan
from judging.wording import estimate_in_words
from tests.judging.driving import JUDGE, asked, connected_judge, finish, judge_on, outcomes, run_judge, step
from tests.support.build import add_cases, case_row, make_judge, make_project
from tests.support.fake_llm import Response, completion, verdict, with_usage

pytestmark = pytest.mark.django_db

PASS = verdict(correct="pass")
OTHER = JUDGE.replace("name: judge", "name: other")
CHECKLIST = "checklist: {a: {question: A?}, b: {question: B?}}\none_call_each: true\n"


def priced_judge(server, cases=20):
    """A reply costs 0.5, and 1 is set aside for it."""
    server.respond = lambda request: with_usage(PASS, 300, 50)
    version = judge_on("openai", server, cases=cases)
    set_price(name="local", model="some-model", input_price=0, output_price=10_000)
    return version


def test_an_estimate_makes_no_call_and_counts_what_would_be_sent(fake_llm):
    version = connected_judge(fake_llm, cases=5, extra=CHECKLIST)
    assert estimate_plan(Plan(version)).cost is None
    set_price(name="local", model="some-model", input_price=2, output_price=10)

    estimate = estimate_plan(Plan(version, size=2))

    assert (fake_llm.requests, Run.objects.count()) == ([], 0)
    fake_llm.respond = lambda request: verdict(a="yes", b="yes")
    run_judge(version, size=2)
    sent = sum(len(part["content"]) for request in fake_llm.requests for part in request.body["messages"])
    assert (estimate.cases, estimate.verdicts, estimate.requests) == (5, 10, len(fake_llm.requests))
    assert estimate.input_tokens == pytest.approx(sent / 4, rel=0.01)
    assert estimate.cost == pytest.approx((2 * estimate.input_tokens + 10 * estimate.output_tokens) / 1e6)


def test_an_estimate_learns_the_length_of_replies_and_leaves_out_the_cached(fake_llm):
    version = priced_judge(fake_llm, cases=4)
    run_judge(version)
    twin = make_judge(version.project, OTHER + "parameters: {max_tokens: 100}\n")

    again, cached = estimate_plan(Plan(version, size=2)), estimate_plan(Plan(twin))

    assert (again.requests, again.output_tokens, again.cost) == (4, 200, 2)
    assert (cached.requests, cached.cached, cached.cost) == (0, 4, 0)


def test_an_estimate_of_many_cases_scales_its_sample(fake_llm):
    version = connected_judge(fake_llm, cases=37)

    few, many = (estimate_in_words(estimate_plan(Plan(version, size=size))) for size in (16, 17))

    assert ("592 requests" in few, "sample" in few) == (True, False)
    assert ("629 requests" in many, "sample" in many) == (True, True)


@pytest.mark.parametrize("concurrency", [1, 16])
def test_a_run_stops_short_of_its_cap_and_goes_on_under_a_higher_one(fake_llm, concurrency):
    run = run_judge(priced_judge(fake_llm), concurrency=concurrency, spending_cap=4.2)

    assert (run.state, run.spent, len(fake_llm.requests)) == ("stopped", 3.5, 7)
    assert run.why_stopped == "The next call could pass the spending cap of 4.20."
    assert finish(resume_run(run=run)).spent == 3.5

    run = finish(resume_run(run=run, spending_cap=11))
    assert (run.state, run.spent, sorted(asked(fake_llm))) == ("finished", 10, list(range(1, 21)))


def test_a_cap_below_one_call_sends_nothing(fake_llm):
    assert (run_judge(priced_judge(fake_llm), spending_cap=0.9).state, fake_llm.requests) == ("stopped", [])


def test_a_cap_set_during_a_run_counts_the_calls_under_way(fake_llm):
    version = priced_judge(fake_llm)
    run = step(start_run(Plan(version), concurrency=8))
    claim_calls(run, wanted=3)

    start_run(Plan(version), spending_cap=4.6)

    assert len(claim_calls(run, wanted=8).claims) == 1


def test_a_server_that_counts_no_tokens_does_not_get_past_the_cap(fake_llm):
    version = priced_judge(fake_llm)
    fake_llm.respond = lambda request: completion("word " * 40)

    run = run_judge(version, spending_cap=2)

    assert (run.state, run.spent, len(fake_llm.requests)) == ("stopped", 1.5, 3)


@pytest.mark.parametrize(
    ("usage", "written"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 105}, 96),
        ({"prompt_tokens": 9, "total_tokens": 105}, 96),
        ({"prompt_tokens": 9, "completion_tokens": 96, "total_tokens": 105}, 96),
        ({"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 0}, 3),
        ({"completion_tokens": 3, "total_tokens": 105}, 3),
    ],
)
def test_thinking_that_is_counted_only_in_the_total_is_paid_for(fake_llm, usage, written):
    version = priced_judge(fake_llm, cases=1)
    fake_llm.respond = lambda request: Response(PASS.body | {"usage": usage})

    run = run_judge(version)

    assert (Verdict.objects.get().output_tokens, run.spent) == (written, written / 100)


def test_what_is_set_aside_covers_dense_text(fake_llm):
    version = judge_on("openai", fake_llm, cases=0)
    add_cases(version.project, [case_row(1, context="1234567890" * 1000)])
    connection = set_price(name="local", model="some-model", input_price=1e6, output_price=0)

    [claimed] = claim_calls(start_run(Plan(version), spending_cap=1e6), wanted=1).claims

    assert Call.objects.get().reserved == most_cost(connection, claimed.call.run, claimed.request) > 5000


@pytest.mark.parametrize(
    ("cap", "cause"), [(0, "above zero"), (float("nan"), "above zero"), (1, "needs the price")]
)
def test_a_cap_that_cannot_be_kept_is_refused(fake_llm, cap, cause):
    with pytest.raises(Refused, match=cause):
        start_run(Plan(connected_judge(fake_llm)), spending_cap=cap)


@pytest.mark.parametrize(("amount", "text"), [(0, "0.00"), (1234.5, "1,234.50"), (0.000432, "0.00043")])
def test_a_small_sum_is_not_shown_as_nothing(amount, text):
    assert money(amount) == text


def test_the_same_request_is_paid_for_once(fake_llm):
    version = priced_judge(fake_llm, cases=3)
    run_judge(version)
    fake_llm.respond = lambda request: verdict(correct="fail")
    twin = make_judge(version.project, OTHER + "parameters: {max_tokens: 100}\n")

    run = run_judge(twin, spending_cap=0.01)

    assert (run.state, run.spent, outcomes(twin), asked(fake_llm)) == ("finished", 0, [True] * 3, [1, 2, 3])


@pytest.mark.parametrize(
    "change", ["model", "endpoint", "provider", "parameter", "schema", "repeat", "project"]
)
def test_the_same_prompt_is_no_cache_hit_when_anything_else_differs(fake_llm, change):
    version = judge_on("openai", fake_llm, cases=1)
    run_judge(version)
    text = OTHER + f"parameters: {{max_tokens: {101 if change == 'parameter' else 100}}}\n"
    if change == "model":
        text = text.replace("some-model", "other-model")
    if change in ("endpoint", "provider"):
        provider, url = (
            ("openai", f"{fake_llm.url}/2") if change == "endpoint" else ("anthropic", fake_llm.url)
        )
        save_connection(name="second", provider=provider, base_url=url)
        text = text.replace("local", "second")
    other = make_judge(make_project("two", cases=1) if change == "project" else version.project, text)
    if change == "schema":
        other.stored_prompts[0]["schema"] = other.stored_prompts[0]["schema"].replace("quote", "cite")

    run_judge(other, size=2 if change == "repeat" else 1)

    first, second = fake_llm.requests
    assert first.material == second.material


def test_the_other_order_is_no_cache_hit_even_for_equal_answers(fake_llm):
    project = make_project(rubric="kind: pairwise\npreference: {question: Which is better?}")
    add_cases(project, [{"id": "c1", "input": "Q", "baseline": "Same.", "candidate": "Same."}])
    fake_llm.respond = lambda request: verdict(preference="a")

    run_judge(connected_judge(fake_llm, project=project))

    first, second = fake_llm.requests
    assert (first.raw, Verdict.objects.count()) == (second.raw, 2)


def test_a_retry_pays_only_for_the_question_that_was_left_open(fake_llm):
    fake_llm.respond = lambda request: verdict(a="yes", b="garbage")
    version = connected_judge(fake_llm, cases=1, extra=CHECKLIST)
    run_judge(version)
    fake_llm.respond = lambda request: verdict(a="no", b="yes")

    run_judge(version, Run.Purpose.RETRY)

    assert (len(fake_llm.requests), outcomes(version)) == (3, [True])
