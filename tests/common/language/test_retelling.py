"""A sentence that was stored in English is shown in the reader's language, and nothing else is touched."""

import pytest
from django.utils import translation
from hypothesis import given
from hypothesis import strategies as st

from common.errors import BadFile
from common.files.source_file import TextFile
from common.files.tables import Table
from common.language import retelling
from common.text import quoted
from labeling.rubrics.definition import Rubric


def retold(stored, language="ru"):
    with translation.override(language):
        return retelling.retold(stored)


def problems_of(name, text):
    file = TextFile(name, text.encode())
    try:
        if name.endswith(".yaml"):
            Rubric.parse(file)
        table = Table(file, required=["id"])
        list(table)
    except BadFile as refusal:
        return str(refusal)
    return "\n".join(table.problems)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.csv", "id,a\n1,2,3\n1\n"),
        ("cases.csv", 'id,a\n1,"open\n'),
        ("Cases, pass: New cases. Stopped.csv", "id,Cases,cases\n"),
        ("Ann's '22 cases.jsonl", '{"id": 1, "the file is empty": 2, "the file is empty": 3}\n[1]\n'),
        ("cases.json", '[{"id": 1}, {"id" 2}]'),
        ("cases.jsonl", '{"id": 1}\n' + "7\n" * 30),
        ("cases.csv", "Title\n"),
        ("New cases", ""),
        ("rubric.yaml", "criteria:\n  pass:\n    question: [a]\n    critical: perhaps\n"),
        ("rubric.yaml", "criteria: {a: [1\n"),
        ("rubric.yaml", "criterium: 1\n"),
    ],
)
@pytest.mark.parametrize("language", ["ru", "zh-hans"])
def test_a_stored_problem_reads_as_if_it_had_been_found_in_that_language(name, text, language):
    stored = problems_of(name, text)
    with translation.override(language):
        found_there = problems_of(name, text)

    assert retold(stored, language) == found_there != stored


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("a.xlsx, row 1200: id is empty.", "a.xlsx, строка 1200: Поле id пусто."),
        ("New images: 1,200.", "Новых изображений: 1\xa0200."),
        ("A case may have 21 images.", "В примере может быть не больше 21 изображения."),
        ("A case may have 1,002 images.", "В примере может быть не больше 1\xa0002 изображений."),
        (
            "a.json, item 2: Task '7': The id '1,5' is given twice. The first is in item 1.",
            "a.json, элемент 2: Задача '7': Идентификатор '1,5' указан дважды. "
            "Первое вхождение — в элементе 1.",
        ),
        (
            "Hidden columns, read like the others: 'Cases', 'a, b' and 3 more.",
            "Скрытые столбцы, прочитанные наравне с остальными: 'Cases', 'a, b' и ещё 3.",
        ),
        (
            "Columns not used: 'a'. Not ours. New images: 2.",
            "Неиспользованные столбцы: 'a'. Not ours. Новых изображений: 2.",
        ),
        ("a.csv, line 2: Stopped: failed to connect", "a.csv, строка 2: Stopped: failed to connect"),
        ("Stopped", "Остановлен"),
        ("3 to 5", "от\xa03 до\xa05"),
    ],
)
def test_jurats_words_change_and_the_values_stay(stored, shown):
    assert retold(stored) == shown
    assert retelling.retold(stored) == stored


@pytest.mark.parametrize(
    "foreign",
    ["", "failed to connect", "Error 3: pass; New cases, Cases", "'the file is empty'", "100% %(x)s"],
)
def test_what_is_no_message_stays_as_it_is(foreign):
    assert retold(foreign) == retold(foreign, "zh-hans") == foreign


@given(
    st.lists(
        st.sampled_from([*"'\"\\%\n", ". ", ": ", ", ", " is empty.", " is given twice.", "Cases", "1.5"])
    )
)
def test_a_quoted_value_is_never_touched(pieces):
    value = quoted("".join(pieces))

    assert (
        retold(f"a.csv, line 2: {value} is given twice.") == f"a.csv, строка 2: {value} встречается дважды."
    )


@pytest.mark.parametrize("piece", ["q, ", "q: ", "q, line 1: ", "Task 'q': ", "q is empty. "])
def test_the_work_on_a_line_grows_no_faster_than_the_line(piece, monkeypatch):
    tried = []
    values_in = retelling.Wording.values_in
    monkeypatch.setattr(retelling.Wording, "values_in", lambda *both: tried.append(1) or values_in(*both))
    line = piece * (retelling.LONGEST_LINE // len(piece))

    assert retold(line).count("q") == line.count("q")
    assert len(tried) < 10 * len(line)
