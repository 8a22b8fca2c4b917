"""A file is read in pieces, and where they are cut makes no difference."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.errors import BadFile, Refused
from common.files import source_file
from common.files.readers import json_records
from common.files.source_file import TextFile
from common.files.tables import Table

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('a"\\\n é😀', max_size=30),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=3),
    max_leaves=8,
)


def limit(patch, **sizes):
    for name, size in sizes.items():
        patch.setattr(source_file, name, size)
        patch.setattr(json_records, name, size)


def records(text):
    found = json_records.json_records(TextFile("t.json", text.encode()))
    return [(line, str(record) if isinstance(record, Refused) else record) for line, record in found]


@given(
    st.lists(st.fixed_dictionaries({"answer": VALUES}) | VALUES, max_size=8),
    st.sampled_from([None, 1]),
    st.integers(1, 40),
    st.integers(2, 400),
    st.sampled_from(["", "", "x", '"', "\n \n", "]", None]),
)
def test_an_array_and_its_faults_read_the_same_in_pieces_of_any_size(rows, indent, piece, at, slip):
    text = "\n" + json.dumps(rows, indent=indent) + " \n"
    text = text[:at] if slip is None else text[:at] + slip + text[at:]
    whole = records(text)

    with pytest.MonkeyPatch.context() as patch:
        limit(patch, PIECE_CHARACTERS=piece)
        assert records(text) == whole


@given(st.text("aé\r\n", max_size=40), st.integers(1, 6), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_lines_are_the_same_in_pieces_of_any_size(text, piece, encoding):
    with pytest.MonkeyPatch.context() as patch:
        limit(patch, PIECE_CHARACTERS=piece)
        assert list(TextFile("t.csv", text.encode(encoding)).lines()) == text.splitlines(keepends=True)


@pytest.mark.parametrize(
    ("name", "start", "end", "place"),
    [
        ("t.jsonl", '{"answer": "a"}\n{"answer": "', '"}\n', "line 2"),
        ("t.json", '[{"answer": "a"}, {"answer": "', '"}]', "item 2"),
        ("t.json", '{\n"answer": "', '"}', "line 1"),
        ("t.csv", "answer\na\n", "\n", "line 3"),
    ],
)
def test_a_row_past_the_limit_is_refused_without_being_held(monkeypatch, name, start, end, place):
    limit(monkeypatch, PIECE_CHARACTERS=1000, MAX_ROW_CHARACTERS=900_000)
    file = TextFile(name, (start + "x" * 2_000_000 + end).encode())
    table = Table(file, required=["answer"])
    assert file.encoding == "utf-8"

    tracemalloc.start()
    try:
        list(table)
        problems = table.problems
    except BadFile as refusal:
        problems = refusal.problems
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()

    (problem,) = problems
    assert problem.startswith(f"{name}, {place}: A row or JSON object is longer than 900,000 characters.")
    assert peak < 500_000


def test_an_array_on_one_line_may_be_longer_than_a_row(monkeypatch):
    limit(monkeypatch, PIECE_CHARACTERS=50, MAX_ROW_CHARACTERS=200)
    rows = [{"answer": str(number)} for number in range(500)]

    assert records(json.dumps(rows)) == list(enumerate(rows, start=1))


@given(VALUES, st.integers(1, 9))
def test_an_item_within_the_limit_is_not_mistaken_for_a_longer_one(value, piece):
    rows = [{"answer": [value]}, *[{"answer": "x"}] * 100]
    whole = records(json.dumps(rows))

    with pytest.MonkeyPatch.context() as patch:
        limit(patch, PIECE_CHARACTERS=piece, MAX_ROW_CHARACTERS=len(json.dumps(rows[0])) + 30)
        assert records(json.dumps(rows)) == whole


def test_a_long_line_is_held_only_as_its_text_and_its_value(monkeypatch):
    limit(monkeypatch, PIECE_CHARACTERS=10_000)
    file = TextFile("t.jsonl", b'{"answer": "' + b"x" * 1_000_000 + b'"}\n')
    assert file.encoding == "utf-8"

    tracemalloc.start()
    try:
        ((_line, record),) = json_records.json_records(file)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert len(record["answer"]) == 1_000_000
    assert peak < 2_200_000
