import pytest

from common.errors import Refused
from judging.checklist.rewrite_file import with_item, with_rule
from judging.judges.definition import JudgeDefinition
from tests.support.build import file

SOURCE = """\
# Ours.
name: judge
Checklist:
  007: {question: 'Is it 3.10?'}  # Asked by legal.
  Tone:
    Question: Is it kind?
    frozen: true
budgets: {false_accept: 5%}
"""


def items(source):
    return {name: item.question for name, item in JudgeDefinition.parse(file(source)).checklist.items()}


def test_a_change_leaves_the_rest_of_the_file_as_it_was_typed():
    assert with_item(SOURCE, action="reword", name="tone", question="Is it warm?") == SOURCE.replace(
        "kind", "warm"
    )
    changed = with_rule(SOURCE, on=["007", "Tone"], critical=["Tone"], max_failures=1)
    assert changed == SOURCE.replace("true\n", "true\n    critical: true\n") + "accept:\n  max_failures: 1\n"
    assert items(with_item(SOURCE, action="remove", name="007")) == {"Tone": "Is it kind?"}


@pytest.mark.parametrize(
    "text", ["null", "no", "1e3", "a: b # c", "{{ x }}", "'\"", "Ясно?\nИли 🙂", "- *a &b"]
)
def test_what_is_typed_stays_text(text):
    name = text.splitlines()[0]

    assert items(with_item(SOURCE, action="add", name=name, question=text))[name] == text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"action": "add", "name": "TONE", "question": "Again?"}, "already has an item 'Tone'"),
        ({"action": "add", "name": "new", "question": " "}, "needs a name and a question"),
        ({"action": "add", "name": "new", "question": "\0"}, "cannot be stored"),
        ({"action": "add", "name": "case", "question": "Q?"}, "choose another"),
        ({"action": "remove", "name": "other"}, "no item 'other'"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(change, cause):
    with pytest.raises(Refused, match=cause):
        with_item(SOURCE, **change)


def test_a_change_that_an_alias_would_spread_is_refused():
    source = "name: j\nchecklist:\n  a: &same {question: Q}\n  b: *same\n"

    with pytest.raises(Refused, match="Edit the file itself"):
        with_item(source, action="reword", name="a", question="Other")
