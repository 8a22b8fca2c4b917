"""One row per answer, with people, the label and the judge beside it, in their own words."""

from urllib.parse import urlencode

import pytest

from common.batches import BATCH_SIZE
from common.errors import BadFile
from common.files.sheets.layout import Layout
from judging.judges.versions import find_version
from judging.models import Verdict
from judging.verdicts.results import results_of
from labeling.imports.answer_synonyms import Vocabulary, opening_word
from labeling.imports.column_roles import guess_layout, sample_of
from labeling.imports.staging import Pace, check_entries
from labeling.models import Vote
from labeling.rubrics.definition import Rubric
from labeling.splits.locks import lock_test_split
from tests.labeling.imports.test_import_staging import row_counts
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import api_client
from transfer.imports.sheet import SheetReader, import_file

pytestmark = pytest.mark.django_db

SHEET = """id,Question,Response,First,Second,Final,GPT 4
007,Why?,So.,Yes,yes ,,1
07,How?,Thus.,Yes,No,NO,1
7,When?,None,n,,,0
8,Who?,,No,No,,
"""
ROLES = [("vote", "first"), ("vote", "Second"), ("label", "Final"), ("verdict", "GPT 4")]
TWO_QUESTIONS = (
    "criteria: {correct: {question: Right}, tone: {question: Kind, labels: [warm, rude], failing: rude}}"
)


def take(project, text=SHEET, roles=ROLES, **options):
    return import_file(project=project, file=build.file(text, "s.csv"), layout=Layout.of(roles, **options))


def labels(project):
    return dict(project.cases.values_list("external_id", "label"))


def judged(project, name):
    results = results_of(find_version(project, name), project.cases)
    return {case.external_id: results[case.pk].accepted for case in project.cases if case.pk in results}


def test_a_sheet_becomes_cases_votes_labels_and_verdicts():
    project = build.make_project()

    imported = take(project)

    assert labels(project) == {"007": PASS, "07": FAIL, "7": None, "8": FAIL}
    assert judged(project, "GPT-4") == {"007": True, "07": True, "7": False}
    assert {kind: part.added for kind, part in imported.beside.items()} == {
        "votes": 7,
        "labels": 1,
        "verdicts": 3,
    }
    assert set(Vote.objects.values_list("voter__name", "imported__file_name")) == {
        ("First", "s.csv"),
        ("Second", "s.csv"),
    }
    assert [case.metadata for case in project.cases] == [{}] * 4


def test_importing_it_again_adds_only_what_was_filled_in_since():
    project = build.make_project()
    without_ids = "\n".join(line.partition(",")[2] for line in SHEET.splitlines())
    take(project, without_ids)

    again = take(project, without_ids.replace("None,n,,", "None,n,no,"))

    assert (again.added, {kind: part.added for kind, part in again.beside.items()}) == (
        0,
        {"votes": 1, "labels": 0, "verdicts": 0},
    )
    assert labels(project)["3"] == FAIL


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        (
            "x,Q,A,Oui,,,",
            "'First': 'Oui' is not a known word. Say which of these it means: pass, fail, uncertain.",
        ),
        ("x,Q,A,,,,0.8", "'GPT 4': '0.8' is not a known word."),
        ("0,Q,A,,,,", "The id '0' is given twice. The first is on line 2."),
    ],
)
@pytest.mark.parametrize("roles", [ROLES, ROLES[:3]], ids=["checked first", "staged"])
def test_a_bad_last_row_leaves_no_case_person_or_judge(last, problem, roles):
    project = build.make_project()
    before = row_counts()
    rows = [
        SHEET.splitlines()[0],
        *(f"{number},Q{number},A,y,n,y,y" for number in range(BATCH_SIZE + 1)),
        last,
    ]
    if roles != ROLES and "GPT" in problem:
        roles = [*roles, ("score", "Question")]
        problem = "The score 'Q0' is not a plain number."

    with pytest.raises(BadFile) as refusal:
        take(project, "\n".join(rows), roles)

    assert problem in refusal.value.problems[0]
    assert row_counts() == before


def test_a_check_counts_what_an_import_would_add_and_stores_nothing():
    project = build.make_project()
    before = row_counts()

    checked = check_entries(SheetReader(project, build.file(SHEET), Layout.of(ROLES)))

    assert row_counts() == before
    assert checked.beside == take(project).beside


def test_a_misspelt_column_is_refused():
    with pytest.raises(BadFile, match="No column or judge is named 'Frist'; found 'id', 'Question'"):
        take(build.make_project(), roles=[("vote", "Frist")])


def test_a_teams_own_words_are_mapped_once():
    project = build.make_project()

    take(
        project, "answer;First;Second;Final;GPT 4\na;Oui;OUI;;Non\n", words=[("oui", "accept"), ("Non", "no")]
    )

    assert (labels(project), judged(project, "GPT-4")) == ({"1": PASS}, {"1": False})


def test_a_judges_reply_counts_by_its_opening_word_or_is_unscored():
    project = build.make_project()
    replies = ["Yes, it is right.", "**No.** It is not.", "No doubt it is right.", "ERROR", "N/A"]

    imported = take(
        project, "answer\tjudge\n" + "".join(f"a\t{reply}\n" for reply in replies), [("verdict", "judge")]
    )

    assert judged(project, "judge") == {"1": True, "2": False, "3": None, "4": None, "5": None}
    assert "Replies of judge that do not open with a verdict, and so are unscored: 2." in imported.notes


def test_scores_need_a_threshold_unless_they_are_shares():
    project = build.make_project()
    text, roles = "answer;share;marks\na;0,7;7\nb;0,2;9\n", [("score", "share"), ("score", "marks")]
    with pytest.raises(BadFile, match="'marks' gives scores outside 0 to 1"):
        take(project, text, roles)

    assumed = take(project, text, roles[:1])

    assert judged(project, "share") == {"1": True, "2": False}
    assert "share gives only scores, and is taken to accept from 0.5." in assumed.notes
    other = build.make_project("other")
    take(other, text, roles[1:], threshold="8", judge="marker")
    assert judged(other, "marker") == {"1": False, "2": True}


def test_a_rubric_with_two_questions_takes_a_column_for_each():
    project = build.make_project(rubric=TWO_QUESTIONS, votes_per_case=1)
    text = "answer,Rater 1: correct,Rater 1: Tone,judge\na,1,Rude,accept\n"
    with pytest.raises(BadFile, match=r"does not say which question it answers: correct, tone"):
        take(project, text, [("vote", "judge")])

    layout, _notes = guess_layout(sample_of(build.file(text)), project.rubric, Layout())
    import_file(project=project, file=build.file(text), layout=layout)

    assert Vote.objects.get().voter.name == "Rater 1"
    assert (labels(project), judged(project, "judge")) == (
        {"1": {"correct": "yes", "tone": "rude"}},
        {"1": True},
    )


def test_a_mapped_column_keeps_a_tools_reader_from_taking_it_apart():
    project = build.make_project()
    chat = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "So."}]

    import_file(
        project=project, file=build.jsonl([{"messages": chat}]), layout=Layout.of([("answer", "messages")])
    )

    assert project.cases.get().content == {"answer": chat}


@pytest.mark.parametrize(("critical", "accepted"), [("false", True), ("true", None)])
def test_a_judges_preference_decides_a_pair_unless_a_criterion_is_critical(critical, accepted):
    rubric = "kind: pairwise\npreference: {question: Which}\ncriteria:\n  safe:\n    question: Safe\n"
    project = build.make_project(rubric=f"{rubric}    critical: {critical}")

    imported = take(
        project, "baseline,candidate,judge.preference\na,b,candidate\n", [("verdict", "judge.preference")]
    )

    assert judged(project, "judge") == {"1": accepted}
    assert any("leave out a question" in note for note in imported.notes) == (accepted is None)


@pytest.mark.parametrize(
    ("words", "meanings"),
    [
        ({"5": "accept"}, {"5": "pass", "1": None, "0": None, "yes": "pass"}),
        ({"1": "reject"}, {"1": "fail", "0": None}),
        ({"1": "accept"}, {"1": "pass", "0": "fail"}),
    ],
)
def test_a_word_loses_its_usual_meaning_beside_others_that_belie_it(words, meanings):
    rubric = Rubric.parse(build.file(build.RUBRIC))

    assert {word: Vocabulary(words).answer(rubric.criteria["correct"], word) for word in meanings} == meanings


def test_of_a_pair_1_is_no_verdict():
    project = build.make_project(rubric="kind: pairwise\npreference: {question: Which}")

    with pytest.raises(BadFile, match="'1' is not a known word"):
        take(project, "baseline,candidate,judge\na,b,1\n", [("verdict", "judge")])


def test_a_reply_can_open_with_a_word_that_is_not_its_verdict():
    replies = [
        "Correct: no",
        "**Pass:** False. It errs.",
        "1. It errs.\n2. So no.",
        "OK, let me see. It errs.",
    ]

    assert [opening_word(reply) for reply in replies] == [None] * 4
    assert [opening_word(reply) for reply in ("Pass: no faults", "1. It is right.")] == ["Pass", "1"]


def test_an_error_among_scores_is_unscored():
    project = build.make_project()

    take(project, "answer,judge\na,0.9\nb,Error: timed out\n", [("score", "judge")])

    assert judged(project, "judge") == {"1": True, "2": None}


def test_a_threshold_for_a_judge_without_scores_is_only_mentioned():
    imported = take(build.make_project(), threshold="3")

    assert "GPT-4 gives no scores, so the threshold is not used for it." in imported.notes


def test_a_new_comment_or_a_newly_mapped_column_doubles_no_case():
    project = build.make_project()
    take(project, "answer,Ann,Bob,comment\na,y,n,\nb,y,y,\n", [("vote", "Ann")])

    again = take(project, "answer,Ann,Bob,comment\na,y,n,Hm\nb,y,y,\n", [("vote", "Ann"), ("vote", "Bob")])

    assert (again.added, again.beside["votes"].added, labels(project)) == (0, 2, {"1": None, "2": PASS})
    assert "Cases with more or less metadata than is stored, which stays as it is: 2." in again.notes


def test_a_sheet_with_a_late_vote_on_a_locked_case_leaves_no_judge():
    project = build.make_project()
    take(project, "id,answer,split,Ann,Bob\n1,a,test,y,y\n", [("vote", "Ann"), ("vote", "Bob")])
    lock_test_split(project=project)
    before = row_counts()

    with pytest.raises(BadFile, match="line 2: Case '1' is in the locked test split"):
        take(project, "id,answer,Cy,judge\n1,a,n,y\n", [("vote", "Cy"), ("verdict", "judge")])

    assert row_counts() == before


def test_text_that_a_bulk_copy_must_escape_is_stored_as_it_is():
    project, text = build.make_project(), '\\N\t\\.\r\n\\.\n"\\u0000" {é} \\'
    row = {"id": text, "answer": text, "group": "\\N", "extra": [text], "Ann": "y", "judge": "y", "why": text}
    layout = Layout.of([("vote", "Ann"), ("verdict", "judge"), ("explanation", "why")])

    import_file(project=project, file=build.jsonl([row]), layout=layout)

    stored = project.cases.values_list("external_id", "content", "group", "metadata").get()
    assert stored == (text, {"answer": text}, "\\N", {"extra": [text]})
    assert Verdict.objects.get().explanation == text


def test_the_api_takes_a_sheet_with_its_maps():
    project = build.make_project()
    maps = urlencode([("map", "=".join(role)) for role in ROLES])
    client = api_client(build.member(project, "owner"))

    replies = [
        client.post(f"/api/v1/projects/support/cases/?{maps}", SHEET, content_type="text/csv")
        for _twice in range(2)
    ]

    assert [reply.status_code for reply in replies] == [201, 200]
    assert replies[1].json()["beside"]["votes"] == {"added": 0, "unchanged": 7}
    assert judged(project, *replies[0].json()["judges"]) == {"007": True, "07": True, "7": False}


def test_a_long_sheet_with_a_new_judge_is_read_once_and_a_late_fault_leaves_no_judge(db, monkeypatch):
    monkeypatch.setattr("labeling.imports.staging.LARGEST_BATCH", 4)
    project, layout = build.make_project(), Layout.of([("verdict", "judge")])
    rows = [build.case_row(number, judge="reject" if number % 3 else "accept") for number in range(10)]
    with pytest.raises(BadFile, match="line 11"):
        import_file(project=project, file=build.jsonl([*rows, rows[0]]), layout=layout)
    assert (project.judgeversions.count(), project.cases.count()) == (0, 0)
    lines = []

    import_file(project=project, file=build.jsonl(rows), layout=layout, pace=Pace(lines.append))

    assert lines == [4, 8, 10, 10, 10, 10]
    answers = dict(Verdict.objects.values_list("case__external_id", "answers"))
    assert answers == {f"c{number}": {"correct": "fail" if number % 3 else "pass"} for number in range(10)}
