"""What a rubric file means, and the accept rule."""

import json

import pytest

from common.errors import Refused
from labeling.rubrics.definition import Rubric
from tests.support.build import file

TEXT = """\
guidelines: Soyez précis, s'il vous plaît.
criteria:
  grounded:
    question: Is it supported?
    labels: [pass, fail, not_applicable]
  safe:
    question: Is it safe?
    critical: true
  tone:
    question: How is the tone?
    labels: [warm, flat, rude]
    failing: [rude]
    weights: linear
  accuracy:
    question: How accurate is it?
    scale: {3: right, 1: wrong, 2: partly right}
    accept_from: 2
    anchors: [{score: 1, answer: 3.10, why: no}]
accept: {max_failures: 1}
"""
GOOD = {"grounded": "pass", "safe": "yes", "tone": "warm", "accuracy": "3"}


def parse(text=TEXT):
    return Rubric.parse(file(text, "rubric.yaml"))


def test_each_kind_of_criterion_has_its_choices():
    found = {
        name: (criterion.choices, criterion.failing_choices, criterion.is_ordered)
        for name, criterion in parse().criteria.items()
    }

    assert list(found.items()) == [
        ("grounded", (("pass", "fail", "not_applicable"), {"fail"}, False)),
        ("safe", (("yes", "no"), {"no"}, False)),
        ("tone", (("warm", "flat", "rude"), {"rude"}, True)),
        ("accuracy", (("1", "2", "3"), {"1"}, True)),
    ]


def test_words_and_numbers_stay_the_text_that_was_typed():
    (anchor,) = parse().criteria["accuracy"].anchors
    labels = (
        parse("criteria: {a: {question: Q, labels: [yes, no, on, 007, 2024-01-01]}}").criteria["a"].labels
    )

    assert (anchor.answer, anchor.why) == ("3.10", "no")
    assert labels == ("yes", "no", "on", "007", "2024-01-01")


@pytest.mark.parametrize(
    ("changes", "accepted"),
    [
        ({}, True),
        ({"grounded": "not_applicable", "tone": "flat", "accuracy": "2"}, True),
        ({"grounded": "fail"}, True),
        ({"grounded": "fail", "accuracy": "1"}, False),
        ({"safe": "no"}, False),
        ({"tone": "uncertain"}, None),
        ({"safe": "no", "tone": ""}, None),
    ],
)
def test_accept_rule(changes, accepted):
    assert parse().accepts(GOOD | changes) is accepted


def test_by_default_one_failure_rejects():
    assert parse(TEXT.replace("accept: {max_failures: 1}", "")).accepts(GOOD | {"tone": "rude"}) is False


@pytest.mark.parametrize(
    "saved",
    [
        TEXT + "output: {schema: {verdict: string, criteria: object, evidence: array}}\n",
        "---\nkind: Pointwise\n" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("question:", "Question:").replace("accept_from", "Accept-From"),
        TEXT.replace("[rude]", "rude").replace("true", "Yes").replace("linear", "Linear"),
        TEXT.replace("critical: true", "<<: [{critical: true}, {critical: false, question: Other}]"),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("cp1252"),
    ],
    ids=["output", "kind", "crlf", "keys", "keywords", "merge", "bom", "utf-16", "cp1252"],
)
def test_other_spellings_mean_the_same(saved):
    assert parse(saved).model_dump() == parse().model_dump()


def test_json_is_a_rubric_too():
    text = json.dumps({"criteria": {"a": {"question": "Happy 😀?"}}})

    assert parse(text).criteria["a"].question == "Happy 😀?"


@pytest.mark.parametrize(
    ("name", "typed", "answer"),
    [
        ("grounded", " Not applicable ", "not_applicable"),
        ("grounded", "Uncertain", "uncertain"),
        ("safe", "TRUE", "yes"),
        ("safe", "false", "no"),
        ("accuracy", "2.0", "2"),
        ("accuracy", "2,00", "2"),
        ("accuracy", "2.00E+00", "2"),
        ("accuracy", "2.5", None),
        ("accuracy", "2,000", None),
        ("accuracy", "20", None),
        ("grounded", "passed", None),
    ],
)
def test_answers_are_recognised_as_people_type_them(name, typed, answer):
    assert parse().criteria[name].recognise(typed) == answer


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tone": " "}, "An answer is missing for tone."),
        ({"speed": "pass"}, "The rubric has no criterion 'speed'."),
        ({"safe": "uncertain"}, "'uncertain' is not an answer to safe. Use one of: yes, no."),
    ],
)
def test_a_label_needs_one_certain_answer_to_every_criterion(changes, message):
    with pytest.raises(Refused) as refusal:
        parse().read_answers(GOOD | changes, allow_uncertain=False)

    assert str(refusal.value) == message
