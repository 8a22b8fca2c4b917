"""Tables are read as people save them, and every value stays the text that it was."""

import json

import pytest

from common.errors import BadFile
from common.files.source_file import TextFile
from common.files.tables import Table
from tests.support.build import file
from tests.support.needs import public_data

ROWS = [{"id": "1", "answer": "Très bien, déjà expédié"}, {"id": "2", "answer": "no"}]
CSV = 'id,answer\n1,"Très bien, déjà expédié"\n2,no\n'
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
LOOKALIKES = ["007", "07", "7", "12345678901234567", "12345678901234568", "None", "NA", "null", "3.10", "1e5"]


def table(text, name="t.csv", **mapping):
    return Table(file(text, name), required=["answer"], optional=["id", "input", "group"], mapping=mapping)


def values(text, name="t.csv", **mapping):
    read = table(text, name, **mapping)
    rows = [row.values for row in read]
    assert read.problems == []
    return rows


def problems(text, name="t.csv", **mapping):
    try:
        read = table(text, name, **mapping)
        list(read)
    except BadFile as refusal:
        return list(refusal.problems)
    return read.problems


FORMS = {
    "plain.csv": CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf-16.csv": CSV.encode("utf-16"),
    "semicolons.csv": "sep=;\nID;Answer;;\n1;Très bien, déjà expédié;;\n;;;\n2;no;;\n",
    "tabs.txt": "id\tanswer\n1\tTrès bien, déjà expédié\n2\tno",
    "spaced.csv": 'id, answer\n1, "Très bien, déjà expédié"\n2, no\n',
    "title.csv": "Answer\nMarch, week 2\n\n" + CSV + "\n\n",
    "joined.csv": CSV.replace("2,no", "\ufeffid,answer\n2,no"),
    "plain.jsonl": JSONL,
    "unnamed": "\n" + JSONL.replace("\n", "\r\n\r\n"),
    "joined.jsonl": JSONL.replace("\n{", "\n\ufeff{"),
    "array.json": json.dumps(ROWS, indent=2),
    "commas.jsonl": JSONL.replace("}\n", "},\n"),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(name):
    assert values(FORMS[name], name) == ROWS


def test_csv_values_are_never_numbers_or_missing():
    text = "id,answer\n" + "".join(f"{value},{value}\n" for value in LOOKALIKES)

    assert values(text) == [{"id": value, "answer": value} for value in LOOKALIKES]


@pytest.mark.parametrize(
    "written", ["12345678901234567", "9" * 5000, "3.10", "1e5", "-0", "7.0", "true", "NaN"]
)
def test_json_numbers_are_the_text_that_was_written(written):
    assert values(f'{{"answer": {written}}}', "t.jsonl") == [{"answer": written}]


def test_cells_keep_their_line_breaks_and_spaces_and_rows_know_their_line():
    rows = list(table('id,answer\r\n1,"a\r\nb\nc"\r\n2, padded \r\n3,\r\n'))

    assert [(row.line, row.text("answer")) for row in rows] == [(2, "a\r\nb\nc"), (5, " padded "), (6, "")]


def test_a_table_quoted_in_an_answer_is_not_taken_for_the_header():
    quoted_table = "Use:\nid,input,answer\n1,2,3\n"

    assert values(f'id,answer\n1,"{quoted_table}"\n') == [{"id": "1", "answer": quoted_table}]


def test_lines_above_the_header_are_mentioned():
    read = table(FORMS["title.csv"])

    assert [row.line for row in read] == [5, 6]
    assert read.notes == ["The header is on line 4. The lines above it were passed over."]


def test_json_keys_spelled_two_ways_are_one_column():
    read = table('{"answer": "a", "Topic": "x"}\n{"ANSWER": "b", "topic ": "y"}', "t.jsonl")

    assert [row.others for row in read] == [{"Topic": "x"}, {"Topic": "y"}]


BAD_CSV = [
    ("id,answer,\n1,a,b\n", 2, "Column 3 has a value here, but no name in the header."),
    ("id,answer\n1,a,b\n", 2, "The row has 3 columns, and the header has 2."),
    ('id,answer\n1,"a\nb"\n2\n', 4, "The row has 1 column, and the header has 2."),
    ('id,answer\n1,"a\n2,b\n', 2, 'A quoted cell is not closed properly. Inside one, write " as "".'),
    ("id,answer,Answer\n1,a,b\n", 1, "Two columns are named 'Answer'."),
    (
        "id;reply\n1;a\n",
        1,
        "No column is named 'answer'; found 'id', 'reply'. Map or rename the one that holds it.",
    ),
    (
        "id,answer\n1,some text\n2,a\0b\n",
        3,
        "'answer' has a NUL or a broken character, which cannot be stored.",
    ),
    ("\n" * 1000 + CSV, 1, "There is no header in the first 1,000 lines."),
    ("id,answer\n", None, "the file has no rows"),
    (" \n", None, "the file is empty"),
    ("```csv\n" + CSV + "```", None, "remove the ``` lines around the text"),
    (b"PK\x03\x04\x14\x00", None, "this is not a readable XLSX workbook; save it as XLSX or CSV"),
    (
        b"\xd0\xcf\x11\xe0",
        None,
        "this is an archive, or an old or protected workbook; save the sheet as XLSX or CSV",
    ),
]
BAD_JSON = [
    ('{"data": [{"answer": "a"}], "count": 1}', 1, "The rows are inside 'data'. Save that list alone."),
    (
        '{"answer": {"0": "a"}}',
        1,
        'This JSON holds columns, not rows. In pandas, save it with orient="records".',
    ),
    (JSONL + '{"answer": "cut of\n', 3, "Not valid JSON at character 12: Unterminated string."),
    (JSONL + '"text"\n', 3, "Expected a JSON object."),
    ('{"answer": "a", "answer": "b"}', 1, "'answer' is given twice."),
    ('{"answer": "a", "tag": 1, "tag ": 2}', 1, "'tag ' is given twice."),
    ('{"answer": "\\ud83d"}', 1, "'answer' has a NUL or a broken character, which cannot be stored."),
    (
        '{"answer": "", "x": [{"\\u0000": 1}]}',
        1,
        "'x' has a NUL or a broken character, which cannot be stored.",
    ),
    ('[\n{"answer": "a"},\n{"answer": "b"}\n', 3, "Not valid JSON at character 16: Expecting value."),
    ('[{"answer": "a"}]\n[{"answer": "b"}]', 1, "Not valid JSON at character 17: Expecting value."),
    ("[]", None, "the file has no rows"),
]


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [("t.csv", *bad) for bad in BAD_CSV] + [("t.json", *bad) for bad in BAD_JSON],
)
def test_a_bad_table_gets_its_line_and_cause(name, text, line, cause):
    assert problems(text, name) == [f"{name}, line {line}: {cause}" if line else f"{name}: {cause}"]


def test_a_published_file_with_a_missing_tab_is_refused_not_shifted():
    text = public_data("nq301/raw/NQ301_text-davinci-003.tsv").read_bytes()

    found = problems(text, "nq.tsv", answer="Model answer")

    assert found[0] == "nq.tsv, line 2: The row has 4 columns, and the header has 5."
    assert found[20:] == ["Reading stopped after 20 problems."]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_cell_may_be_as_long_as_the_limit_and_no_longer(name):
    def holding(length):
        return ("answer\n%s" if name == "t.csv" else '\n{"answer": "%s"}') % ("x" * length)

    assert len(values(holding(5_000_000), name)[0]["answer"]) == 5_000_000
    assert problems(holding(5_000_001), name) == [
        f"{name}, line 2: A cell is longer than 5,000,000 characters."
    ]


@pytest.mark.parametrize("depth", [33, 100_000])
def test_nesting_is_limited(depth):
    text = '{"answer": ' + "[" * depth + "]" * depth + "}"

    assert problems(text, "t.jsonl") == ["t.jsonl, line 1: Nested deeper than 32 levels."]


def test_columns_are_limited():
    text = json.dumps({"answer": "a"} | {f"c{number}": "x" for number in range(1000)})

    assert problems(text, "t.jsonl") == ["t.jsonl, line 1: There are more than 1,000 columns."]


def test_a_file_that_is_too_large_or_absent_is_refused(tmp_path):
    path = tmp_path / "t.csv"
    with pytest.raises(BadFile, match="No such file"):
        TextFile.read(path)
    path.write_bytes(b"x" * (1024**2 + 1))
    with pytest.raises(BadFile, match="larger than the limit of 1 MB"):
        TextFile.read(path, limit=1024**2)


def test_a_mapped_column_replaces_the_one_of_the_fields_own_name():
    (row,) = table("answer,Model reply\ngold,said\n", answer="model_reply")

    assert (row.values, row.others) == ({"answer": "said"}, {"answer": "gold"})


def test_one_column_can_give_two_fields():
    assert values("q,answer\nWhy?,So.\n", input="q", group="q") == [
        {"input": "Why?", "group": "Why?", "answer": "So."}
    ]


def test_a_field_that_loses_its_column_to_a_mapping_is_mentioned():
    read = table("input,answer\nWhy?,So.\n", group="input")

    assert [row.values for row in read] == [{"group": "Why?", "answer": "So."}]
    assert read.notes == [
        "The column input is mapped to group, so nothing gives input unless it is mapped too."
    ]


@pytest.mark.parametrize("name", ["plain.csv", "plain.jsonl"])
@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"prompt": "id"}, "cannot map 'prompt'; the fields are answer, id, input, group"),
        ({"input": "id", "Input": "answer"}, "input is mapped twice"),
        ({"input": "answer"}, "so nothing gives answer unless it is mapped too."),
        ({"input": "question"}, "No column is named 'question'; found 'id', 'answer'."),
    ],
)
def test_a_bad_mapping_is_refused(name, mapping, cause):
    (problem,) = problems(FORMS[name], name, **mapping)

    assert cause in problem


@pytest.mark.parametrize(
    ("lines", "answers"),
    [
        (['"Help" is a song', '"Yesterday"'], ['"Help" is a song', '"Yesterday"']),
        (['"opened', "between", 'closed"'], ['"opened', "between", 'closed"']),
        (['"""Help"" is a song"', '"Yesterday"'], ['"Help" is a song', "Yesterday"]),
        (['"two\nlines"', 'a 12" disc'], ["two\nlines", 'a 12" disc']),
    ],
    ids=["joined by a program", "stray quotes", "saved by a spreadsheet", "pasted from one"],
)
def test_quotes_in_a_tsv_are_text_unless_they_are_quoting(lines, answers):
    text = "id\tanswer\n" + "".join(f"{number}\t{line}\n" for number, line in enumerate(lines))

    assert [row["answer"] for row in values(text, "t.tsv")] == answers


def test_a_list_on_one_line_counts_its_items():
    assert problems('[{"answer": "a"}, 5]', "t.json") == ["t.json, item 2: Expected a JSON object."]
