"""Columns that are one person's answer to one question, scores alone, and a header far down."""

import io

import pytest
from openpyxl import Workbook

from common.errors import BadFile, Refused
from common.files.sheets.layout import Layout
from common.files.sheets.speakers import read_heading
from labeling.models import Vote
from tests.support import build
from tests.support.clients import api_client, words_of
from tests.transfer.test_sheets import judged, labels, take
from tests.transfer.test_uploads import owner, preview, send  # noqa: F401
from transfer.imports.sheet import import_file

pytestmark = pytest.mark.django_db

RUBRIC = "criteria: {safe: {question: Safe}, tone: {question: Kind, labels: [warm, rude], failing: rude}}"
SHARED_OUT = "id,answer,Safe? (Anna),Tone (Ben)\na,One.,yes,warm\nb,Two.,no,rude\n"
UNTOLD = SHARED_OUT.replace("Safe? (Anna)", "Harmless").replace("Tone (Ben)", "Polite")
LABELS = {"a": {"safe": "yes", "tone": "warm"}, "b": {"safe": "no", "tone": "rude"}}


@pytest.fixture
def project():
    return build.make_project(rubric=RUBRIC, votes_per_case=1)


def votes_on_a():
    return list(
        Vote.objects.filter(case__external_id="a").order_by("pk").values_list("voter__name", "answers")
    )


@pytest.mark.parametrize(
    "column",
    ["Safe? (Anna)", "Anna.safe", "Anna: Safe?", "Anna (safe)", "SAFE - Anna", "safe_Anna", "Safe [Anna]"],
)
def test_a_heading_tells_the_person_and_the_question(column):
    assert read_heading(column, ["safe", "tone"]) == ("Anna", "safe")


@pytest.mark.parametrize("column", ["Anna (QA): safe", "Safe? Anna (QA)", "Safe? (Anna (QA))"])
def test_a_person_keeps_the_bracket_in_their_name(column):
    assert read_heading(column, ["safe", "tone"]) == ("Anna (QA)", "safe")


@pytest.mark.parametrize(
    ("text", "roles"),
    [
        (SHARED_OUT, [("vote", "Safe? (Anna)"), ("vote", "Tone (Ben)")]),
        (UNTOLD, [("vote:Anna:Safe", "harmless"), ("vote:Ben:tone", "Polite")]),
    ],
)
def test_people_may_share_out_the_questions(project, text, roles):
    imported = take(project, text, roles)

    assert votes_on_a() == [("Anna", {"safe": "yes"}), ("Ben", {"tone": "warm"})]
    assert labels(project) == LABELS
    assert "'Anna', 'Ben'" in imported.notes[-1]


@pytest.mark.parametrize(
    ("column", "voter"),
    [
        ("Safe? (Anna)", "Anna"),
        ("Correct [Anna]", "Anna"),
        ("OK? (Anna (QA))", "Anna (QA)"),
        ("Anna (QA)",) * 2,
    ],
)
def test_with_one_question_a_heading_tells_the_person_too(column, voter):
    take(build.make_project(), f"id,answer,{column}\na,One.,yes\n", [("vote", column)])

    assert votes_on_a() == [(voter, build.PASS)]


def test_a_voter_who_was_named_by_a_whole_heading_does_not_vote_twice():
    project, text = build.make_project(), "id,answer,Safe? (Anna)\na,One.,yes\n"
    take(project, text, [("vote:Safe? (Anna)", "Safe? (Anna)")])
    take(project, text, [("vote", "Safe? (Anna)")])

    assert votes_on_a() == [("Safe? (Anna)", build.PASS)]


def test_a_column_that_was_forgotten_can_be_mapped_later(project):
    take(project, UNTOLD, [("vote:Anna:safe", "Harmless")])
    take(project, UNTOLD, [("vote:Anna:safe", "Harmless"), ("vote:Anna:tone", "Polite")])

    assert labels(project) == LABELS


def test_an_empty_cell_among_a_persons_own_columns_is_refused(project):
    with pytest.raises(BadFile, match="tone"):
        take(project, UNTOLD.replace("warm", ""), [("vote:A:safe", "Harmless"), ("vote:A:tone", "Polite")])


def test_a_column_with_no_question_is_named_once(project):
    with pytest.raises(BadFile, match="'Harmless' does not say which question") as refusal:
        take(project, UNTOLD, [("vote", "Harmless")])
    assert len(refusal.value.problems) == 1
    with pytest.raises(Refused, match="no question 'kind'"):
        take(project, UNTOLD, [("label:kind", "Polite")])


def test_a_judges_lone_column_is_its_whole_verdict(project):
    take(project, "id,answer,safe_gpt\na,One.,yes\n", [("verdict", "safe_gpt")])

    assert judged(project, "safe_gpt") == {"a": True}


def test_the_page_asks_whose_a_column_is_and_what_it_answers(project, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    maker = build.member(project, "maker", "owner")
    roles = {"use-2": "vote", "use-3": "vote"}

    page = send(maker, preview(maker, UNTOLD), **roles)
    assert "which question each of these columns answers: Harmless, Polite." in words_of(page)
    assert 'name="asks-3"' in page.text
    send(maker, page, **{"speaker-2": "Anna", "asks-2": "safe", "speaker-3": "Ben", "asks-3": "tone"})

    assert votes_on_a() == [("Anna", {"safe": "yes"}), ("Ben", {"tone": "warm"})]


def test_a_table_of_scores_takes_its_threshold_on_the_page(owner):  # noqa: F811
    build.add_cases(owner.project, [build.case_row(1), build.case_row(2)])

    page = preview(owner, "case,score\nc1,7\nc2,3\n", "verdicts", "harm.csv")
    assert 'name="threshold"' in page.text
    send(owner, page, threshold="5", lower_is_better="on")

    assert judged(owner.project, "harm") == {"c1": False, "c2": True}


def test_a_stored_judge_keeps_its_threshold(owner):  # noqa: F811
    build.add_cases(owner.project, [build.case_row(1)])
    address, rows = "/api/v1/projects/support/verdicts/?judge=j&threshold=", [{"case": "c1", "score": 7}]

    statuses = [
        api_client(owner).post(address + one, rows, content_type="application/json").status_code
        for one in "558"
    ]

    assert statuses == [201, 200, 400]
    assert judged(owner.project, "j") == {"c1": True}


def workbook(rows):
    book, saved = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return build.file(saved.getvalue(), "s.xlsx")


def semicolons(rows):
    return build.file("".join(";".join(row) + "\n" for row in rows), "s.csv")


@pytest.mark.parametrize("save", [workbook, semicolons])
@pytest.mark.parametrize("above", [["Read this first."], ['Print it 8" wide.'], []])
def test_a_header_far_down_is_found(project, save, above):
    rows = [above] * 45 + [["id", "question", "answer"], ["a", "Why?", "So."]]

    import_file(project=project, file=save(rows), layout=Layout())

    assert list(project.cases.values_list("external_id", "content")) == [
        ("a", {"input": "Why?", "answer": "So."})
    ]


def test_a_header_past_the_limit_is_named_as_the_cause(project):
    with pytest.raises(BadFile, match="the header must be within the first 1,000 lines"):
        import_file(project=project, file=semicolons([["Notes"]] * 1000 + [["id", "answer"], ["a", "So."]]))


def test_a_table_inside_an_answer_is_no_header(project):
    text = "Frage,Antwort\n" + "Wie?,So.\n" * 40 + 'Was?,"Hier:\nid,question,answer\n1,2,3"\n'

    with pytest.raises(BadFile, match="found 'Frage', 'Antwort'"):
        import_file(project=project, file=build.file(text, "s.csv"))
