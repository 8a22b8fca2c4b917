"""Cases reach the database as they were written, and groups stay in one split."""

import csv
import io
import json

import pytest
from django.db import transaction
from hypothesis import example, given
from hypothesis import strategies as st

from common.errors import BadFile
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from tests.support import build
from tests.support.build import add_cases, case_row, file

pytestmark = pytest.mark.django_db

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from('",;\t|\r\n \\'))

CORRECT = "If the file is right, import it as a correction (--correct)."


@pytest.fixture
def project():
    return build.make_project()


def import_csv(project, text, **mapping):
    return import_entries(CaseImporter(project, file(text, "cases.csv"), mapping))


def stored(project, column):
    return dict(project.cases.values_list("external_id", column))


def refusal(project, rows):
    with pytest.raises(BadFile) as refused:
        add_cases(project, rows)
    return str(refused.value)


def save(rows, form):
    if form == "jsonl":
        return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter="," if form == "csv" else "\t")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl"])
@given(texts=st.lists(ANY_TEXT, min_size=1, max_size=4))
@example(
    texts=["", " ", "None", "NA", "null", "3.10", "=1+1", "a\r\nb", "\ufeff", "\x85\u2028", "\x1b$B", "+AGE-"]
)
def test_any_text_comes_back_from_the_database_unchanged(form, texts):
    rows = [{"id": str(number), "answer": text, "tag": text} for number, text in enumerate(texts)]
    with transaction.atomic():
        project = build.make_project()
        import_entries(CaseImporter(project, file(save(rows, form), f"cases.{form}")))
        contents, metadata = stored(project, "content"), stored(project, "metadata")
        transaction.set_rollback(True)

    assert contents == {row["id"]: {"answer": row["answer"]} for row in rows}
    assert metadata == {row["id"]: {"tag": row["tag"]} if row["tag"] else {} for row in rows}


def test_ids_that_look_like_one_number_are_different_cases(project):
    ids = ["007", "07", "7", "7.0", "12345678901234567", "12345678901234568", "None", "none"]

    import_csv(project, "id,answer\n" + "".join(f"{case_id},{case_id}\n" for case_id in ids))

    assert stored(project, "content") == {case_id: {"answer": case_id} for case_id in ids}


def test_chats_lists_and_nested_metadata_are_kept(project):
    content = {"input": [{"role": "user", "content": "Hi"}], "context": ["One", "Two"], "answer": "Hello"}
    metadata = {"tags": ["a", "b"], "usage": {"tokens": 12345678901234567, "cost": 0.25, "cached": False}}

    add_cases(project, [{"id": "c1", **content, **metadata}])

    assert project.cases.values_list("content", "metadata").get() == (content, metadata)


def test_a_clean_file_gets_no_notes(project):
    assert add_cases(project, [case_row(1, topic="refunds")]).notes == []


def test_whatever_may_be_a_slip_is_mentioned(project):
    imported = import_csv(project, "ticket,asked,answer\nx,Déjà expédié ?,Oui\nTotal,,\n".encode("cp1252"))

    assert stored(project, "content") == {"1": {"answer": "Oui"}, "2": {"answer": ""}}
    assert stored(project, "metadata")["1"].keys() == {"ticket", "asked"}
    assert imported.notes[0].startswith("The file is not UTF-8, and was read as ")
    assert imported.notes[1:] == [
        "Rows with no id: 2. Each is named by its row's number, counting from 1.",
        "No column is named input. These are metadata, which no judge is shown: 'ticket', 'asked'.",
        "Cases with an empty answer: 1. The first is on line 3.",
    ]


def test_mapped_columns_become_fields(project):
    import_csv(project, "n,Q,said\nx,Why?,So.\n", id="n", input="q", answer="said")

    assert stored(project, "content") == {"x": {"input": "Why?", "answer": "So."}}


def test_files_without_ids_neither_collide_nor_repeat(project):
    added = [import_csv(project, f"answer\n{answer}\n").added for answer in ("a", "b", "a", "b")]

    assert added == [1, 1, 0, 0]


def test_the_same_cases_in_another_format_add_nothing(project):
    add_cases(project, [case_row(1, tokens=12, context=None)])

    imported = import_csv(
        project, "id,input,answer,tokens,context\nc1,Question 1?,Answer 1.,12,\nc2,Q,A,3,\n"
    )

    assert (imported.added, imported.unchanged) == (1, 1)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (
            case_row(2),
            "The id 'c2' is given twice. The first is on line 1. "
            "If it names the question, map its column to group.",
        ),
        (
            case_row(1, answer="Changed."),
            f"The project has a case 'c1' with other content. It differs in 'answer'. {CORRECT}",
        ),
        (
            case_row(1, topic="new"),
            f"The project has a case 'c1' with other content. It differs in 'topic'. {CORRECT}",
        ),
        (case_row(1, split="test"), "Case 'c1' is stored with another split, and cases never move."),
        (case_row(3, id=" "), "id is empty."),
        (case_row(3, id="x" * 201), "id is longer than 200 characters."),
        (case_row(3, id=["x"]), "id must be text, not a list or an object."),
        (case_row(3, split="holdout"), "The split 'holdout' is not dev, test or reserve."),
        (
            case_row(3, answer=["a", "b"]),
            "answer must be text, an object, or chat messages that each have a role.",
        ),
        (case_row(3, context={"a": "b"}), "context must be text or a list."),
    ],
)
def test_a_bad_case_is_refused_with_its_line(project, row, cause):
    add_cases(project, [case_row(1, split="dev")])

    assert refusal(project, [case_row(2), row]) == f"rows.jsonl, line 2: {cause}"
    assert stored(project, "split") == {"c1": "dev"}


@pytest.mark.parametrize("shared", [{"group": "g"}, {"input": "The same question?"}])
@pytest.mark.parametrize("earlier", [0, 1], ids=["one file", "two files"])
def test_a_group_cannot_straddle_splits(project, shared, earlier):
    rows = [case_row(1, split="dev", **shared), case_row(2, split="test", **shared)]
    if earlier:
        add_cases(project, rows[:earlier])

    assert refusal(project, rows[earlier:]) == (
        "rows.jsonl: Cases 'c1' (dev), 'c2' (test) share a group, an input or their text, "
        "so they must be in one split."
    )
    assert project.cases.count() == earlier


def test_a_case_without_a_split_follows_its_group(project):
    add_cases(project, [case_row(1, group="a", split="Test"), case_row(2, group="b"), case_row(3, input="")])
    add_cases(
        project,
        [case_row(4, group="a"), case_row(5, group="b", split="dev"), case_row(6, input="", split="test")],
    )

    assert stored(project, "split") == {
        "c1": "test",
        "c2": "dev",
        "c3": "",
        "c4": "test",
        "c5": "dev",
        "c6": "test",
    }


def test_an_answer_that_the_rubric_quotes_cannot_be_a_test_case():
    anchored = "{question: Q, scale: {1: a, 2: b}, accept_from: 2, anchors: [{score: 1, answer: Answer 1.}]}"
    project = build.make_project(rubric=f"criteria:\n  a: {anchored}")

    assert refusal(project, [case_row(1, group="g"), case_row(2, group="g", split="test")]) == (
        "rows.jsonl: The answer of case 'c1' is an example in the rubric, so its group must be in dev."
    )


def test_rows_without_ids_are_known_again_in_a_sorted_and_longer_file(project):
    import_csv(project, "input,answer\nA?,a\nA?,a\nB?,b\n")

    imported = import_csv(project, "input;answer\nC?;c\nB?;b\nA?;a\nA?;a\nA?;a\n")

    assert (imported.added, imported.unchanged) == (2, 3)
    assert sorted(case["answer"] for case in stored(project, "content").values()) == [*"aaabc"]


def test_known_column_names_are_read_as_their_fields(project):
    imported = import_csv(project, "Question,Actual output,retrieved_contexts\nWhy?,So.,Because.\n")

    assert stored(project, "content") == {"1": {"input": "Why?", "answer": "So.", "context": "Because."}}
    assert "The column 'Actual output' was read as answer." in imported.notes


def test_a_fields_own_name_comes_before_an_alias(project):
    imported = import_csv(project, "response,answer,question\nsaid,gold,Why?\n", input="")

    assert stored(project, "content") == {"1": {"answer": "gold"}}
    assert stored(project, "metadata") == {"1": {"response": "said", "question": "Why?"}}
    assert "The column answer gives answer, so 'response' does not." in imported.notes


def test_two_aliases_of_one_field_are_refused(project):
    with pytest.raises(BadFile, match="line 1: Both 'response' and 'output' could be answer"):
        import_csv(project, "response,output\na,b\n")
