"""The judge file."""

import pytest

from common.errors import BadFile
from judging.judges.definition import JudgeDefinition
from labeling.rubrics.definition import Rubric
from tests.support.build import RUBRIC, file

FULL = """\
name: support
owner: Quality team
connection: local
model: 3.10
parameters: {temperature: 0, max_tokens: 600, logprobs: false, stop: [END, "7"], effort: no}
fields: [Input, answer]
instructions: Be strict.
checklist:
  cause: {question: Does it name the cause?, frozen: true}
  polite: {question: Is it polite?}
  safe: {question: Is it safe?, critical: true}
accept: {max_failures: 1}
budgets:
  false_accept: 0.05
  false_reject: 25%
  slices: [{where: {language: no}, false_accept: 0.1}]
"""


def parse(text):
    return JudgeDefinition.parse(file(text, "j.yaml"))


def test_only_parameters_have_types():
    judge = parse(FULL)

    assert judge.parameters == {
        "temperature": 0,
        "max_tokens": 600,
        "logprobs": False,
        "stop": ["END", "7"],
        "effort": "no",
    }
    assert (judge.model, judge.fields) == ("3.10", ("input", "answer"))
    assert judge.budgets.slices[0].where == {"language": "no"}


def test_numeric_parameters_typed_as_text_are_sent_as_numbers():
    judge = parse("name: j\nparameters:\n  temperature: 0,2\n  seed: '12345678901234567'\n  user: '7'")

    assert judge.parameters == {"temperature": 0.2, "seed": 12345678901234567, "user": "7"}


@pytest.mark.parametrize("typed", ["0.007", "0,007", ".007", "7e-3", "0.7%", "0,7 %", "'0.007'"])
def test_a_budget_may_be_typed_in_several_ways(typed):
    assert parse(f"name: j\nbudgets:\n  false_accept: {typed}").budgets.false_accept == 0.007


@pytest.mark.parametrize(
    ("failed", "accepted"), [([], True), (["cause"], True), (["cause", "polite"], False), (["safe"], False)]
)
def test_a_checklist_replaces_the_criteria_and_has_its_own_rule(failed, accepted):
    judge = parse(FULL)
    questions = judge.questions(Rubric.parse(file(RUBRIC)))
    answers = {name: "no" if name in failed else "yes" for name in questions.criteria}

    assert list(answers) == ["cause", "polite", "safe"]
    assert judge.accepts(questions, answers=answers, score=None, stated=not accepted) is accepted


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("0.05", "0.01", True),
        ("max_failures: 1", "max_failures: 0", True),
        ("Quality team", "Others", True),
        ("3.10", "3.1", False),
        ("temperature: 0", "temperature: 1", False),
        ("Be strict.", "Be kind.", False),
        ("Input, ", "", False),
        ("Is it polite?", "Is it warm?", False),
    ],
)
def test_answers_are_shared_only_by_judges_that_are_asked_the_same(old, new, same):
    assert (parse(FULL.replace(old, new)).answers_digest == parse(FULL).answers_digest) is same


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("budget: {}", 2, "budget: unknown key; did you mean budgets?"),
        (
            "connection: local\ninstructions: Be strict.",
            3,
            "instructions: this is for a model, and the judge names no `model`",
        ),
        ("fields: [input]", 2, "fields: the judge must be shown the `answer`"),
        (
            "fields:\n- answer\n- label",
            4,
            "fields.1: expected one of: input, context, reference, answer, conversation, baseline, candidate",
        ),
        ("parameters:\n  stream: true", 3, "parameters.stream: Jurat sets this itself"),
        ("parameters:\n  top_p: .nan", 3, "parameters.top_p: expected a finite number"),
        (
            "parameters:\n  max_tokens: 1,600",
            3,
            "parameters.max_tokens: expected a number, such as 0.5, not '1,600'",
        ),
        ("threshold: inf", 2, "threshold: expected a number, such as 0.5, not 'inf'"),
        (
            "connection: local\nmodel: m\nthreshold: 1",
            4,
            "threshold: the prompt that Jurat writes gives no score; this is for your own",
        ),
        (
            "budgets:\n  false_accept: 5",
            3,
            "budgets.false_accept: a budget is a share above 0 and up to 1, such as 0.05 or 5%",
        ),
        ("budgets:\n  slices:\n  - where: {a: b}", 4, "budgets.slices.0.false_accept: this key is required"),
        ("accept: {max_failures: 1}", 2, "accept: this rule is for a `checklist`; the rubric has its own"),
        (
            "checklist: {a: {question: Q}}\naccept: {max_failures: 1}",
            3,
            "accept.max_failures: under this rule no answer could ever be rejected",
        ),
        (
            "checklist:\n  repeat: {question: Q}",
            3,
            "checklist.repeat: tables use a column of this name for something else; choose another",
        ),
    ],
)
def test_a_mistake_gets_its_line_and_cause(text, line, cause):
    with pytest.raises(BadFile) as refusal:
        parse(f"name: j\n{text}\n")

    assert refusal.value.problems == (f"j.yaml, line {line}: {cause}",)


def test_a_name_cannot_look_like_a_version():
    with pytest.raises(BadFile, match="line 1: name: a name is up to 64 letters"):
        parse("name: support@2")
