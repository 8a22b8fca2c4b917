"""A mistake in a rubric gets its line and cause, and never a traceback."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import BadFile
from labeling.rubrics.definition import Rubric
from tests.support.build import file

HEAD = "criteria:\n  a:\n    question: Good?\n"
SCALE = "scale: {1: bad, 2: good}"


def problems(text):
    with pytest.raises(BadFile) as refusal:
        Rubric.parse(file(text, "r.yaml"))
    return list(refusal.value.problems)


@pytest.mark.parametrize(
    ("keys", "line", "cause"),
    [
        (["lables: [pass, fail]"], 4, "lables: unknown key; did you mean labels?"),
        (["labels: pass, fail"], 4, "labels: expected a list, such as [a, b]"),
        (["labels: [pass]"], 4, "labels: give between 2 and 101 answers to choose from"),
        (["labels: [pass, Pass, fail]"], 4, "labels: a label is given twice"),
        (
            ["labels: [ok, bad]"],
            4,
            "labels: no label is `fail` or `no`, so say which ones fail with `failing`",
        ),
        (["labels: [ok, bad]", "failing: [poor]"], 5, "failing: 'poor' is not one of the labels"),
        (["failing: [yes, no]"], 4, "failing: every label fails, so no answer could pass"),
        (["critical: very"], 4, "critical: expected true or false, not 'very'"),
        (["weights: cubic"], 4, "weights: must be one of: 'linear', 'quadratic'"),
        (["accept_from: 2"], 4, "accept_from: only a criterion with a `scale` takes this key"),
        ([SCALE], 4, "scale: say from which level an answer passes, with `accept_from`"),
        ([SCALE, "accept_from: 3"], 5, "accept_from: must be one of the levels 1, 2"),
        ([SCALE, "accept_from: two"], 5, "accept_from: expected a whole number, not 'two'"),
        ([SCALE, "failing: [1]"], 5, "failing: a criterion with a `scale` takes `accept_from`, not this key"),
        (["scale:", "  1: bad", "  2: good", "  2.0: best"], 7, "scale.2.0: this level is given twice"),
        (["scale:", "  1: bad", "  top: good"], 6, "scale.top: expected a whole number, not 'top'"),
        (
            [SCALE, "accept_from: 1", "critical: true"],
            6,
            "critical: no answer fails this criterion, so it could never reject",
        ),
        (
            [SCALE, "accept_from: 2", "anchors:", "- {score: 1, answer: x}", "- {score: 5, answer: y}"],
            8,
            "anchors.1.score: must be one of the levels 1, 2",
        ),
    ],
)
def test_mistake_in_a_criterion(keys, line, cause):
    text = HEAD + "".join(f"    {key}\n" for key in keys)

    assert problems(text) == [f"r.yaml, line {line}: criteria.a.{cause}"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# nothing yet\n", None, "the file is empty"),
        ("```yaml\n" + HEAD + "```\n", None, "remove the ``` lines around the text"),
        ("guidelines: Hello\n", 1, "criteria: this key is required"),
        ("- a\n", 1, "expected keys and values, such as `name: value`"),
        ("criteria: {}\n", 1, "criteria: give between 1 and 100 questions"),
        (HEAD + "  b:\n    critical: true\n", 4, "criteria.b.question: this key is required"),
        (HEAD + "  A: {question: Again?}\n", 4, "'A' is given twice"),
        (
            HEAD + "  Note: {question: Q}\n",
            4,
            "criteria.Note: tables use a column of this name for something else; choose another",
        ),
        (
            HEAD + "kind: pairwise\n",
            4,
            "kind: a pairwise rubric needs `preference`, with the question to ask",
        ),
        (
            HEAD + "accept:\n  max_failures: 1\n",
            5,
            "accept.max_failures: under this rule no answer could ever be rejected",
        ),
        (
            HEAD + "guidelines: Note: be kind\n",
            4,
            "not valid YAML: check the indentation, and put quotes around text that has a colon in it",
        ),
        ("criteria:\n\ta: {question: Q}\n", 2, "not valid YAML: indent with spaces, not tabs"),
        (
            "criteria:\n  a:\n    question:\xa0Good?\n    critical: true\n",
            3,
            "not valid YAML: type a plain space in place of the no-break one",
        ),
        (HEAD + "guidelines: {{name}}\n", 4, "text that starts with { or [ needs quotes around it"),
        (HEAD + "guidelines: a\x1bb\n", 4, "remove the character U+001B"),
        (HEAD + 'guidelines: "a\\0b"\n', 4, "has a character that cannot be stored"),
        (HEAD + 'guidelines: "\\ud83d"\n', 4, "has a character that cannot be stored"),
    ],
)
def test_mistake_in_the_file(text, line, cause):
    assert problems(text) == [f"r.yaml, line {line}: {cause}" if line else f"r.yaml: {cause}"]


@pytest.mark.parametrize(
    "text",
    [HEAD + 'guidelines: "\\U99999999"', HEAD + 'guidelines: "\\U00110000"', "%YAML 1.7\n---\n" + HEAD],
)
def test_what_trips_the_yaml_library_is_still_a_message(text):
    (problem,) = problems(text)

    assert problem.startswith("r.yaml: not valid YAML: ")


def test_all_mistakes_are_reported_at_once():
    assert problems(HEAD + "    critical: very\n  b: {}\n") == [
        "r.yaml, line 4: criteria.a.critical: expected true or false, not 'very'",
        "r.yaml, line 5: criteria.b.question: this key is required",
    ]


def alias_bomb():
    levels = [f"  l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["output:", "  l0: &l0 []", *levels])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (alias_bomb(), "more than 20,000 values"),
        (f"output: [&a {'x' * 20_000}{', *a' * 60}]", "more than 1 MB of text, counting aliases"),
        ("output: &a [*a]", "nested deeper than 20 levels"),
        ("output: " + "[" * 100_000, "nested deeper than 20 levels"),
    ],
    ids=["many aliases", "long aliases", "cycle", "nesting"],
)
def test_a_file_cannot_grow_without_bound(text, cause):
    (problem,) = problems(HEAD + text)

    assert problem.endswith(f": {cause}")


@given(st.text("ab1:-?[]{},&*!|>'\"#<~ \n", max_size=30))
def test_any_typing_is_a_rubric_or_a_message(typing):
    try:
        outcome = "".join(Rubric.parse(file(f"{HEAD}    {typing}", "r.yaml")).criteria)
    except BadFile as refusal:
        outcome = str(refusal)[:6]

    assert outcome in ("a", "r.yaml")
