import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeling.display.json_fields import fields_html
from labeling.display.markup import markdown_html


def runs_in(markup):
    return [
        (int(at), html.unescape(text)) for at, text in re.findall(r'data-at="(\d+)"[^>]*>([^<]*)<', markup)
    ]


def typeset(text):
    return [
        html.unescape(re.sub("<[^>]+>", "", one))
        for one in re.findall("<math.*?</math>", markdown_html(text))
    ]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (r"So \(x^2 + 1\), and **\(n\)**.", ["x2+1", "n"]),
        (r"It is $$a = \frac{1}{2}$$ or \[b_1\].", ["a=12", "b1"]),
        ("Then:\n$$\nx\n= 10\n- 3\n+ 2\n$$\nDone.", ["x=10−3+2"]),
        ("1. First\n   \\[\n   a \\le b\n   \\]\n2. Next", ["a≤b"]),
    ],
)
def test_maths_in_explicit_delimiters_is_typeset(text, shown):
    assert typeset(text) == shown
    assert all(text[at:].startswith(run) for at, run in runs_in(markdown_html(text)))


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5, or $10 with a case, so $x_1$ stays too.",
        "Rated $$ or $$ by guests, and $$5 - $$6.",
        r"A footnote \[1\] and sed 's/\(a\)/b/'.",
        r"`\(x^2\)` is code.",
        "```\n$$\nx = 1\n$$\n```",
        r"Up \(5% + 3\).",
        r"\(1 + \phantom{2}\), \(\cancel{3}\), \(\madeup{x}\) and \(\href{https://shop.invalid}{x}\).",
        r"\(x^\) is cut.",
    ],
)
def test_prices_and_whatever_could_lose_a_sign_stay_as_typed(text):
    assert typeset(text) == []


def test_a_formula_cannot_add_markup():
    markup = markdown_html(r"\(\text{<img src=x onerror=alert(1)>} + 1\)")
    assert "<math" in markup
    assert "<img" not in markup


def test_code_is_highlighted_and_stays_as_it_is():
    text = "```python\r\ndef f():\r\n\treturn '<b>'  # why\r\n```"
    markup = markdown_html(text)

    assert all(f"code-{name}" in markup for name in ("keyword", "string", "remark"))
    assert all(text[at:].startswith(run) for at, run in runs_in(markup))
    assert "".join(run for _at, run in runs_in(markup)) == "pythondef f():\treturn '<b>'  # why"
    assert "code-" not in markdown_html("```madeup\ndef f(): 1\n```")


def test_fields_keep_numbers_as_written_and_tell_them_from_text():
    markup = fields_html('{"sum": 3.10, "code": "7", "note": "a\\n<b>", "sum": null, "none": []}')
    assert [run for _at, run in runs_in(markup)] == [
        "sum",
        "3.10",
        "code",
        '"7"',
        "note",
        "a",
        "<b>",
        "sum",
        "null",
        "none",
    ]
    assert fields_html("{not json}") == fields_html("3") == fields_html("") == ""


def test_a_passage_with_a_title_and_a_source_is_shown_as_one():
    text = json.dumps({"title": "Returns", "url": "https://shop.invalid", "text": "30 days.", "rank": 1})
    assert re.findall(r"<dd class=(\w+)", fields_html(text, is_passage=True)) == [
        "title",
        "origin",
        "body",
    ]


WORDS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6)
VALUES = st.recursive(
    WORDS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8
)


@given(st.dictionaries(WORDS, VALUES, min_size=1), st.booleans())
def test_fields_lose_no_letter(value, is_escaped):
    def letters(item):
        if isinstance(item, dict):
            return letters([*(part for pair in item.items() for part in pair)])
        return (
            "".join(map(letters, item)) if isinstance(item, list) else "".join(filter(str.isalnum, str(item)))
        )

    assert letters(
        [run for _at, run in runs_in(fields_html(json.dumps(value, ensure_ascii=is_escaped)))]
    ) == letters(value)
