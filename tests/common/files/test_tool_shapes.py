"""What holds for every tool's reader."""

import json
import random
from pathlib import Path

import pytest

from common.errors import Refused
from common.files.sheets.entries import Entry
from common.files.source_file import TextFile
from common.files.tools import recognise_tool
from tests.common.files.tool_files import FIXTURES, as_json, as_lines, fixture, loaded, problems
from tests.support.needs import ROOT

NAMES = sorted(path.name for path in FIXTURES.iterdir())
ODD_VALUES = [
    None,
    True,
    -1,
    0.5,
    10**30,
    "",
    "x",
    "[",
    "[1]",
    "100%d",
    "\0",
    [],
    [None],
    [[]],
    [{}],
    {},
    {"": []},
]
CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_known_under_any_name_and_reads_the_same_twice(name):
    source = recognise_tool(TextFile("upload", (FIXTURES / name).read_bytes()), pairwise=False)
    assert source.name.lower().replace(" ", "-").startswith(name[:5])
    first = repr((list(source), source.notes))
    assert repr((list(source), source.notes)) == first


@pytest.mark.parametrize(
    "file",
    [
        *map(TextFile.read, sorted((ROOT / "examples" / "support").glob("*.*"))),
        TextFile("empty.csv", b""),
        TextFile("book.xlsx", b"PK\x03\x04\xff\x00"),
        TextFile("cut.json", b'{\n"results": {'),
        TextFile("cut.csv", "user_input,retrieved_contexts\na,b".encode("utf-16")[:-1]),
        TextFile("quoting.csv", b'id,answer\n1,"See:\nuser_input,retrieved_contexts,response\na,b,c\n"'),
        TextFile("aliases.csv", b"user_input,response,expert\nHi,Hello,Yes"),
        as_lines({"messages": CHAT, "answer": "Bye"}),
        as_lines({"messages": CHAT[:1], "reply": "Hello"}),
        as_lines({"answer": "Hello", "data": {"a": 1}, "annotations": []}),
        as_lines({"input": "Hi", "answer": "Hello", "actual_output": "x", "retrieval_context": "a|b"}),
    ],
    ids=lambda file: Path(file.name).name,
)
def test_any_other_file_is_left_to_the_reader_of_tables(file):
    assert recognise_tool(file, pairwise=False) is None
    assert recognise_tool(file, pairwise=True) is None


def test_a_broken_first_line_is_reported_as_that():
    file = TextFile("chat.jsonl", b'{"messages": [\n' + json.dumps({"messages": CHAT}).encode())
    [(line, cause)] = problems(file)
    assert (line, cause[:14]) == (1, "Not valid JSON")


@pytest.mark.parametrize("name", ["openai-chat.jsonl", "promptfoo.jsonl", "deepeval.jsonl", "ragas.csv"])
def test_lines_are_read_as_they_are_needed(name, tmp_path):
    path = tmp_path / name
    path.write_bytes((FIXTURES / name).read_bytes() + b"\n" * 100_000)
    entries = iter(recognise_tool(TextFile.read(path), pairwise=False))
    next(entries)
    before = len(list(recognise_tool(fixture(name), pairwise=False)))
    with path.open("ab") as file:
        file.write((FIXTURES / name).read_bytes())
    assert 1 + len(list(entries)) == 2 * before


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def mutated(name, rng):
    if name.endswith(".csv"):
        text = list((FIXTURES / name).read_text(encoding="utf-8"))
        for _change in range(3):
            text[rng.randrange(len(text))] = rng.choice(["", *"[]{}',:|\n\0", '""', "None"])
        return TextFile(name, "".join(text).encode())
    value = loaded(name)
    places = list(places_in(value))
    for parent, key in rng.sample(places, 1 + len(places) // 60):
        if isinstance(parent, dict) and rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(ODD_VALUES)
    return as_lines(*value) if name.endswith(".jsonl") else as_json(value)


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_file_gives_sound_entries_or_refusals(name):
    rng, seen = random.Random(name), 0
    for attempt in range(30):
        source = recognise_tool(mutated(name, rng), pairwise=attempt % 3 == 0)
        for line, entry in source or ():
            seen += 1
            assert line >= 1
            assert isinstance(entry, Entry | Refused)
            if isinstance(entry, Entry):
                assert all(isinstance(value, str | list | dict | None) for value in entry.case.values())
                for said in filter(None, [*entry.votes, entry.label, *entry.verdicts]):
                    assert said.by
                    words = [said.by, said.note, said.score, *said.answers, *said.answers.values()]
                    assert all(isinstance(word, str) and "\0" not in word for word in words)
    assert seen
