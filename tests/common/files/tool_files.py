"""The files in tests/fixtures/tools were each written by the tool that they are named after."""

import json

from common.errors import Refused
from common.files.source_file import TextFile
from common.files.tools import recognise_tool
from tests.support.needs import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "tools"


def fixture(name):
    return TextFile.read(FIXTURES / name)


def loaded(name):
    text = (FIXTURES / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()] if name.endswith(".jsonl") else json.loads(text)


def as_lines(*records):
    return TextFile("file.jsonl", "\n".join(map(json.dumps, records)).encode())


def as_json(value):
    return TextFile("file.json", json.dumps(value, indent=1).encode())


def read(file, *, pairwise=False):
    """The entries of a file with no fault, and its notes as one text."""
    source = recognise_tool(fixture(file) if isinstance(file, str) else file, pairwise=pairwise)
    entries = [entry for _line, entry in source]
    assert not [entry for entry in entries if isinstance(entry, Refused)]
    return entries, "\n".join(source.notes)


def problems(file, *, pairwise=False):
    source = recognise_tool(file, pairwise=pairwise)
    return [(line, str(entry)) for line, entry in source if isinstance(entry, Refused)]


def answers(saids):
    return {said.by: said.answers for said in saids}
