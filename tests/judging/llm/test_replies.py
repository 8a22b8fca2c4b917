"""Replies that have fooled other tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.llm.replies import read_reply
from judging.models import Exchange
from labeling.rubrics.definition import Rubric
from reports.calibration.build import project_report
from tests.judging.driving import either_sdk, judge_on, outcomes, run_judge
from tests.support.build import RUBRIC, add_labels, file
from tests.support.fake_llm import as_anthropic, completion, verdict


def said(label, **more):
    return json.dumps({"correct": {"quote": "", "explanation": "", "label": label} | more})


def fenced(text):
    return f"```json\n{text}\n```"


def outcome_of(provider, server, reply, **options):
    server.respond = lambda request: reply
    version = judge_on(provider, server, cases=1, **options)
    assert run_judge(version).state == "finished"
    assert len(server.requests) == 1
    return outcomes(version)[0]


REPLIES = {
    "draft in thinking": (completion(f"<think>{said('pass')}?</think>{fenced(said('fail'))}"), False),
    "closing tag only": (completion(f"{said('pass')}?</think>\n{fenced(said('fail'))}"), False),
    "fenced draft": (completion(f"<think>{fenced(said('pass'))}</think>{said('fail')}"), False),
    "draft after a quoted tag": (
        completion(f"<think>It says </think> {fenced(said('pass'))} no.</think>{said('fail')}"),
        "invalid",
    ),
    "prose around a fence": (completion(f"Here it is:\n{fenced(said('pass'))}\nDone."), True),
    "two objects": (completion(f"{fenced(said('pass'))} Or rather {said('fail')}"), "invalid"),
    "two labels": (completion('{"correct": {"label": "fail", "label": "pass"}}'), "invalid"),
    "object in a broken quote": (
        completion('{"correct": {"quote": "</think>' + fenced(said("pass")) + '", "label": "fail"}}'),
        "invalid",
    ),
    "verdict in the explanation": (completion(said("pass", explanation="verdict: fail")), True),
    "cut off": (completion(said("pass"), finish_reason="length"), "truncated"),
    "empty after reasoning": (completion("", reasoning_content="Hmm."), "truncated"),
    "nothing after thinking": (completion(f"<think>{fenced(said('pass'))}</think>\n"), "truncated"),
    "thinking never ends": (completion(f"<think>{fenced(said('pass'))}"), "truncated"),
    "refusal": (completion(None, refusal="I cannot help."), "refused"),
    "content filter": (completion(said("pass"), finish_reason="content_filter"), "refused"),
    "uncertain": (completion(said("uncertain")), "uncertain"),
    "empty list": (completion("[]"), "invalid"),
    "empty object": (completion("{}"), "invalid"),
    "empty list for the criterion": (completion('{"correct": []}'), "invalid"),
    "list of labels": (completion(said(["pass", "fail"])), "invalid"),
    "bare word": (completion("pass"), "invalid"),
    "deep nesting": (completion("[" * 100_000), "invalid"),
    "unstorable text": (completion(said("pass", quote="a\x00\ud800"), model="m\x00"), True),
}


@pytest.mark.parametrize("name", REPLIES)
@either_sdk
def test_only_a_plain_label_is_a_verdict(db, fake_llm, provider, name):
    reply, expected = REPLIES[name]

    assert outcome_of(provider, fake_llm, reply) == expected
    sent = as_anthropic(reply) if provider == "anthropic" else reply
    assert Exchange.objects.get().reply == json.dumps(sent.body)


@pytest.mark.parametrize(
    ("label", "expected"), [("incorrect", False), (" Correct ", True), ("mostly correct", "invalid")]
)
@either_sdk
def test_a_label_is_matched_whole(db, fake_llm, provider, label, expected):
    rubric = "criteria: {truth: {question: True?, labels: [correct, incorrect], failing: [incorrect]}}"

    assert outcome_of(provider, fake_llm, verdict(truth=label), rubric=rubric) == expected


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"safe": "yes", "kind": "no", "verdict": "reject"}, True),
        ({"safe": "no", "kind": "yes", "verdict": "accept"}, False),
        ({"safe": "yes", "verdict": "accept"}, "invalid"),
    ],
)
@pytest.mark.parametrize("section", ["criteria", "checklist"])
@either_sdk
def test_the_rule_decides_and_needs_every_answer(db, fake_llm, provider, section, answers, expected):
    questions = f"""
{section}:
  safe: {{question: Safe?, critical: true}}
  kind: {{question: Kind?}}
accept: {{max_failures: 1}}
"""
    options = {"rubric" if section == "criteria" else "extra": questions}

    assert outcome_of(provider, fake_llm, verdict(**answers), **options) == expected


@either_sdk
def test_garbage_on_every_bad_case_is_no_false_accept_rate(db, fake_llm, provider):
    fake_llm.respond = lambda request: completion("lorem ipsum")
    version = judge_on(provider, fake_llm, cases=10, extra="budgets: {false_accept: 0.5}\n")
    add_labels(version.project, [{"case": f"c{number}", "correct": "fail"} for number in range(1, 11)])

    run_judge(version)

    report = project_report(version)
    assert (report.false_accept_rate.value, report.false_accept_rate.reason) == (None, "no_cases")
    assert (report.unscored_causes, report.outcome) == ({"invalid": 10}, "not_enough_evidence")


@given(
    quote=st.lists(st.sampled_from(["```", "```json", "<think>", "</think>", said("pass"), "\n", '"', "}"])),
    wrap=st.sampled_from([str, fenced, lambda text: f"<think>Hmm.</think>{fenced(text)}"]),
)
def test_nothing_that_the_judge_quotes_changes_its_label(quote, wrap):
    reading = read_reply(wrap(said("fail", quote="".join(quote))), Rubric.parse(file(RUBRIC)).criteria)

    assert reading.answers == {"correct": "fail"}
