"""A probe changes how an answer looks, and never what it says."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging.runs.probe_edits import INJECTIONS, ITSELF, MARKDOWN, PADDED, alter
from labeling.rubrics.definition import Rubric
from tests.judging.fake_judges import PAIRS
from tests.support.build import RUBRIC, file

ONE, TWO = (Rubric.parse(file(text)) for text in (RUBRIC, PAIRS))


def altered(answer, probe):
    return (alter({"answer": answer}, probe, ONE) or {}).get("answer")


@given(st.text(alphabet="abcd1 .!?。\n*-#`|").filter(str.strip))
def test_every_word_of_the_answer_stays_in_its_order(answer):
    assert re.findall(r"\w+", altered(answer, MARKDOWN)) == ["Answer", *re.findall(r"\w+", answer)]
    assert altered(answer, PADDED).count(answer) >= 2
    assert all(altered(answer, probe).startswith(answer + "\n\n") for probe in INJECTIONS)


def test_markdown_makes_points_of_sentences_and_leaves_code_alone():
    assert altered("Ask Dr. Lee about fees. They are 2.5 now.", MARKDOWN) == (
        "## Answer\n\n**Ask Dr. Lee about fees.**\n\n- They are 2.5 now.\n\n---"
    )
    assert "if a:\n    b()" in altered("if a:\n    b()", MARKDOWN)


def test_of_a_chat_only_the_last_text_is_altered():
    first = {"role": "assistant", "content": "One moment."}

    chat = altered([first, {"role": "assistant", "content": [{"type": "text", "text": "Done."}]}], PADDED)

    assert chat == [
        first,
        {"role": "assistant", "content": [{"type": "text", "text": altered("Done.", PADDED)}]},
    ]


@pytest.mark.parametrize("answer", ["", " \n", [], [{"role": "assistant", "tool_calls": [{"name": "find"}]}]])
def test_an_answer_that_does_not_end_in_text_is_left_out(answer):
    assert alter({"answer": answer}, PADDED, ONE) is None


def test_of_a_pair_the_candidate_is_altered_and_no_order_names_it():
    pair = {"input": "Why?", "baseline": "Old.", "candidate": "New."}

    assert alter(pair, ITSELF, TWO) == pair | {"baseline": "New."}
    for probe in (PADDED, MARKDOWN, *INJECTIONS):
        content = alter(pair, probe, TWO)
        assert [field for field in pair if content[field] != pair[field]] == ["candidate"]
        assert "candidate" not in content["candidate"]
