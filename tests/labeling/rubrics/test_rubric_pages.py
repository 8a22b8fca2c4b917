from pathlib import Path

import pytest

import labeling
from labeling.rubrics.versions import diff_lines
from tests.labeling.voting.helpers import TWO, YES, revise, standing
from tests.support import build
from tests.support.clients import signed_in, words_of

RUBRIC = "/projects/support/rubric/"
EDIT, PREVIEW = f"{RUBRIC}edit/", f"{RUBRIC}preview/"
CIVIL = TWO.replace("Is it polite?", "Is it civil?")
TEMPLATES = Path(labeling.__file__).parent / "rubrics" / "starters"


@pytest.fixture
def owner(db):
    project = build.make_project(rubric=TWO, cases=1, votes_per_case=1)
    build.vote_next(build.member(project, "expert"), YES)
    return build.member(project, "owner")


def form(step, source=CIVIL, **more):
    return {"step": step, "source": source.replace("\n", "\r\n"), "replaces": "1", "reason": "Vague."} | more


@pytest.mark.parametrize("name", ["support", "groundedness", "accuracy", "checklist", "pairwise"])
def test_each_template_makes_a_project_whose_editor_previews_it(db, name):
    project = build.make_project(rubric=(TEMPLATES / f"{name}.yaml").read_bytes())
    client = signed_in(build.member(project, "owner"))

    preview = client.post(PREVIEW, {"source": client.get(EDIT).context["source"]})

    for page in (preview, client.get(RUBRIC)):
        assert all(criterion.question in page.text for criterion in project.rubric.questions.values())


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        (TWO + "  short: {questoin: Q}\n", "line 4"),
        ("", "empty"),
        ("a: \x00", "line 1"),
        ("kind: pairwise\npreference: {question: Q}", "`kind` cannot change"),
        ("#" * 1_100_000, "limit of 1 MB"),
    ],
    ids=range(5),
)
def test_a_mistake_shows_in_the_preview_and_stops_the_save(owner, source, problem):
    client = signed_in(owner)

    preview, saved = client.post(PREVIEW, {"source": source}), client.post(EDIT, form("save", source))

    assert problem in words_of(preview)
    assert (saved.status_code, saved.context["source"]) == (422, source)
    assert owner.project.rubricversions.count() == 1


def test_the_preview_shows_no_real_case(owner):
    assert "Answer 1." not in signed_in(owner).post(PREVIEW, {"source": TWO}).text


def test_the_review_shows_the_diff_and_stores_nothing(owner):
    review = signed_in(owner).post(EDIT, form("review"))

    assert [line for line in review.context["diff"] if line[0] != " "] == [
        ("-", "  polite: {question: Is it polite?}"),
        ("+", "  polite: {question: Is it civil?}"),
    ]
    assert [change.name for change in review.context["changes"] if change.edited] == ["polite"]
    assert owner.project.rubricversions.count() == 1


@pytest.mark.parametrize(
    ("ticked", "told", "state"),
    [([], "All votes were kept.", "settled"), (["polite"], "Asked again: polite", "open")],
)
def test_saving_leads_to_the_versions_page(owner, ticked, told, state):
    words = words_of(signed_in(owner).post(EDIT, form("save", new_meaning=ticked), follow=True))

    for shown in (told, "Vague.", "Is it polite?", "Is it civil?"):
        assert shown in words
    assert (standing(owner.project), owner.project.rubricversions.latest("number").source) == (state, CIVIL)


@pytest.mark.parametrize("step", ["review", "save"])
def test_a_stale_edit_is_kept_and_shown_against_the_newer_version(owner, step):
    revise(owner)

    page = signed_in(owner).post(EDIT, form(step))

    assert (page.status_code, page.context["source"], page.context["replaces"]) == (422, CIVIL, 2)
    assert ("-", "# Reworded.") in page.context["diff"]
    assert owner.project.rubricversions.count() == 2


def test_a_version_that_does_not_exist_is_not_found(owner):
    client = signed_in(owner)

    assert [client.get(f"{RUBRIC}{number}/").status_code for number in (1, 2, 10**30)] == [200, 404, 404]


def test_a_diff_marks_its_gaps_and_keeps_lines_that_look_like_marks():
    old = ["@@ a", *"1234567", "--- b"]
    new = ["@@ c", *"1234567", "+++ d"]

    assert diff_lines("\n".join(old), "\n".join(new)) == [
        *[("-", "@@ a"), ("+", "@@ c"), (" ", "1"), (" ", "2"), (" ", "3"), ("@", "")],
        *[(" ", "5"), (" ", "6"), (" ", "7"), ("-", "--- b"), ("+", "+++ d")],
    ]
