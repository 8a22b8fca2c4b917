"""Imported votes and labels settle cases, and never overwrite anything."""

import pytest

from common.errors import BadFile
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import VoteImporter
from labeling.models import Ruling, Vote
from labeling.splits.locks import lock_test_split
from tests.support import build
from tests.support.build import FAIL, PASS, add_labels, add_votes, case_row, file

pytestmark = pytest.mark.django_db


@pytest.fixture
def project():
    return build.make_project(cases=4)


def vote(case, annotator, answer="pass", **columns):
    return {"case": case, "annotator": annotator, "correct": answer} | columns


def standings(project):
    return list(project.cases.order_by("external_id").values_list("status", "vote_count", "label"))


def refusal(add, project, rows):
    with pytest.raises(BadFile) as refused:
        add(project, rows)
    return str(refused.value)


def test_every_vote_counts_and_a_majority_settles_nothing(project):
    answers = {
        "c1": ["pass", "PASS "],
        "c2": ["pass", "pass", "fail"],
        "c3": ["uncertain"] * 2,
        "c4": ["fail"],
    }

    add_votes(
        project, [vote(case, f"p{n}", a) for case, given in answers.items() for n, a in enumerate(given)]
    )

    assert standings(project) == [
        ("settled", 2, PASS),
        ("disputed", 3, None),
        ("disputed", 2, None),
        ("open", 1, None),
    ]


def test_a_label_settles_its_case_whatever_the_votes(project):
    add_votes(project, [vote("c1", "a"), vote("c1", "b")])

    add_labels(
        project, [{"case": "c1", **FAIL, "adjudicator": "c", "reason": "Wrong."}, {"case": "c2", **PASS}]
    )

    assert standings(project)[:2] == [("settled", 2, FAIL), ("settled", 0, PASS)]
    assert set(Ruling.objects.values_list("adjudicator__name", "reason")) == {("c", "Wrong."), (None, "")}


def test_one_person_spelled_several_ways_is_one_participant(project):
    add_votes(project, [vote("c1", "josé"), vote("c2", " JOSÉ "), vote("c3", "Jose\u0301")])

    assert list(Vote.objects.values_list("voter__name", flat=True)) == ["josé"] * 3


def test_a_mapped_sheet_says_what_it_passed_over(project):
    sheet = file('Item;Rater;OK?;Note;Seconds\nc1;a;Fail;"x\r\ny";4\nc2;a;;;\n', "votes.csv")

    imported = import_entries(
        VoteImporter(project, sheet, {"case": "item", "annotator": "rater", "correct": "ok?"})
    )

    assert Vote.objects.values_list("answers", "note").get() == (FAIL, "x\r\ny")
    assert imported.notes == ["Columns not used: 'Seconds'.", "Rows with no answers, passed over: 1."]


@pytest.mark.parametrize("add", [add_votes, add_labels])
def test_importing_again_adds_only_what_is_new(project, add):
    add(project, [vote("c1", "a")])

    imported = add(project, [vote("c1", "A"), vote("c2", "a")])

    assert (imported.added, imported.unchanged) == (1, 1)
    assert Vote.objects.count() + Ruling.objects.count() == 2


@pytest.mark.parametrize(
    ("add", "row", "cause"),
    [
        (add_votes, vote("C3", "a"), "There is no case 'C3'."),
        (add_votes, vote("c3", ""), "annotator is empty."),
        (
            add_votes,
            vote("c3", "a", "meh"),
            "'meh' is not an answer to correct. Use one of: pass, fail, uncertain.",
        ),
        (add_votes, vote("c2", "A"), "A vote by 'A' on case 'c2' is given twice. The first is on line 1."),
        (
            add_votes,
            vote("c1", "a", "fail"),
            "A vote by 'a' on case 'c1' is already stored, and votes are never overwritten.",
        ),
        (add_labels, vote("c2", "b"), "A label for case 'c2' is given twice. The first is on line 1."),
        (
            add_labels,
            vote("c3", "a", "uncertain"),
            "'uncertain' is not an answer to correct. Use one of: pass, fail.",
        ),
        (
            add_labels,
            vote("c1", "a", "fail"),
            "A label for case 'c1' is already stored with other answers, and is never overwritten.",
        ),
    ],
)
def test_a_bad_row_is_refused_with_its_line(project, add, row, cause):
    add(project, [vote("c1", "a")])
    add_votes(project, [vote("c1", "peer")])
    before = standings(project)

    assert refusal(add, project, [vote("c2", "a"), row]) == f"rows.jsonl, line 2: {cause}"
    assert standings(project) == before


def test_cases_of_another_project_are_unknown(project):
    other = build.make_project("other", cases=1)

    assert refusal(add_votes, other, [vote("c2", "a")]) == "rows.jsonl, line 1: There is no case 'c2'."


def test_an_import_cannot_find_out_what_a_blind_vote_says():
    project = build.make_project(cases=1)
    build.vote_next(build.member(project, "expert"), PASS)

    right, wrong = (refusal(add_votes, project, [vote("c1", "expert", guess)]) for guess in ("pass", "fail"))

    assert right == wrong


@pytest.mark.parametrize("add", [add_votes, add_labels])
def test_a_locked_case_takes_no_votes_or_labels(add):
    project = build.make_project()
    build.add_cases(project, [case_row(1, split="test"), case_row(2, split="dev")])
    add_votes(project, [vote("c1", "a"), vote("c1", "b")])
    lock_test_split(project=project)

    assert refusal(add, project, [vote("c2", "late"), vote("c1", "late", "fail")]) == (
        "rows.jsonl, line 2: Case 'c1' is in the locked test split, so it takes no new votes or labels."
    )
    assert standings(project) == [("settled", 2, PASS), ("open", 0, None)]
    assert not project.participants.filter(name="late").exists()
    assert add(project, [vote("c2", "late")]).added == 1


def test_a_name_in_full_width_letters_is_the_same_person(db):
    project = build.make_project(cases=1)

    build.add_votes(project, [{"case": "c1", "annotator": "\uff4f\uff4e\uff45", **build.PASS}])

    assert project.votes.get().voter.name == "one"
