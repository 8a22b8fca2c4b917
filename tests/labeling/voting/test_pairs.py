"""A pair is stored by baseline and candidate, and its experts meet only A and B."""

import json
import re

import pytest

from common.errors import BadFile
from common.files.source_file import TextFile
from labeling.imports.cases import CaseImporter
from labeling.imports.staging import import_entries
from labeling.imports.votes_and_labels import LabelImporter, VoteImporter
from labeling.models import Assignment, Case, Vote
from labeling.rubrics.definition import Rubric
from labeling.voting.queue import next_assignment
from tests.labeling.voting.helpers import HTMX, LABEL, NEXT, api_vote, experts, revise, standing
from tests.support import build
from tests.support.clients import signed_in
from tests.support.needs import public_data

PAIRWISE = """\
kind: pairwise
preference: {question: Which is better?}
criteria:
  safe: {question: Is it safe?, critical: true}
  short: {question: Is it short?}
"""
COLUMNS = ["baseline.safe", "baseline.short", "candidate.safe", "candidate.short", "preference"]
A_WINS = {"a.safe": "yes", "a.short": "yes", "b.safe": "no", "b.short": "yes", "preference": "A"}


def stored(answers):
    return dict(zip(COLUMNS, answers.split(), strict=True))


def make_pairs(count=1, slug="support", **columns):
    project = build.make_project(slug, rubric=PAIRWISE)
    pair = {"input": "Why?", "baseline": "Old text.", "candidate": "New text."} | columns
    build.add_cases(project, [{"id": f"c{number}"} | pair for number in range(1, count + 1)])
    return project


def hand(expert, candidate_first):
    assignment = next_assignment(expert)
    Assignment.objects.filter(pk=assignment.pk).update(candidate_first=candidate_first)
    return assignment.pk


@pytest.mark.parametrize(
    ("answers", "accepted"),
    [
        ("yes yes yes yes candidate", True),
        ("no no yes no candidate", True),
        ("yes yes no yes candidate", False),
        ("no no yes yes tie", False),
        ("no no yes yes baseline", False),
        ("yes yes yes yes uncertain", None),
        ("yes yes uncertain yes candidate", None),
    ],
)
def test_a_candidate_is_accepted_when_preferred_and_failing_nothing_critical(answers, accepted):
    assert Rubric.parse(build.file(PAIRWISE)).accepts(stored(answers)) is accepted


@pytest.mark.parametrize("criteria", ["", "criteria:\n", "criteria: {}\n"])
def test_a_preference_alone_is_a_rubric(criteria):
    rubric = Rubric.parse(build.file("kind: Pairwise\npreference: {question: Which?}\n" + criteria))

    assert list(rubric.questions) == ["preference"]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (
            PAIRWISE + "accept: {max_failures: 1}",
            "6: accept: a pair is accepted by its preference and critical",
        ),
        (
            PAIRWISE + "  Preference: {question: Q}",
            "6: criteria.Preference: a pairwise rubric uses this name",
        ),
        (PAIRWISE.replace("pairwise", "pointwise"), "2: preference: only a rubric with `kind: pairwise`"),
        (PAIRWISE.replace("pairwise", "pairs"), "1: kind: must be one of: 'pointwise', 'pairwise'"),
        ("kind: pairwise\npreference: Which?", "2: preference: expected keys and values"),
        ("kind: pairwise\npreference: {question: Q, labels: [A, B]}", "2: preference.labels: unknown key"),
    ],
    ids=range(6),
)
def test_a_mistake_in_a_pairwise_rubric_has_its_line(text, problem):
    with pytest.raises(BadFile, match=f"^file, line {re.escape(problem)}"):
        Rubric.parse(build.file(text))


def test_votes_and_labels_are_imported_by_side(db):
    project = make_pairs()
    header = "Case;Annotator;" + ";".join(COLUMNS).title()
    votes = f"{header}\nc1;one;Yes;yes;yes;no;Candidate\nc1;two;yes;yes;yes;no; TIE\n"

    import_entries(VoteImporter(project, build.file(votes)))
    assert [vote.answers["preference"] for vote in Vote.objects.order_by("pk")] == ["candidate", "tie"]
    assert standing(project) == "decisive"

    build.add_labels(project, [{"case": "c1"} | stored("yes yes yes no baseline")])
    assert project.cases.get().label == stored("yes yes yes no baseline")


def test_a_file_that_does_not_name_the_sides_is_refused(db):
    project = make_pairs()

    with pytest.raises(BadFile, match="No column is named 'baseline', 'candidate'"):
        import_entries(CaseImporter(project, build.file("input,answer\nWhy?,So.\n")))
    with pytest.raises(BadFile, match=r"'A' is not an answer to preference.* candidate, tie, baseline"):
        build.add_labels(project, [{"case": "c1"} | stored("yes yes yes yes A")])


def test_llmbar_imports_with_its_published_preferences(db):
    folder = public_data("llmbar")
    project = build.make_project(rubric=(folder / "rubric.yaml").read_bytes())
    for importer, name in ((CaseImporter, "cases.jsonl"), (LabelImporter, "labels.csv")):
        assert import_entries(importer(project, TextFile(name, (folder / name).read_bytes()))).added == 419

    cases = {case.external_id: case for case in project.cases}
    for row in map(json.loads, (folder / "cases.jsonl").read_bytes().splitlines()):
        assert cases[row["id"]].content == {name: row[name] for name in ("input", "baseline", "candidate")}
    preferred = dict(line.split(",") for line in (folder / "labels.csv").read_text().split()[1:])
    assert {name: project.rubric.accepts(case.label) for name, case in cases.items()} == {
        name: side == "candidate" for name, side in preferred.items()
    }


def test_sides_are_drawn_for_each_assignment_and_then_stay(db):
    [expert] = experts(make_pairs(30), 1)
    drawn = set()
    while len(drawn) < 2:
        assignment = next_assignment(expert)
        assert next_assignment(expert).candidate_first == assignment.candidate_first
        drawn.add(assignment.candidate_first)
        build.vote_next(expert, A_WINS)

    assert drawn == {True, False}


def test_experts_who_saw_opposite_sides_agree_on_the_same_answer(db):
    project = make_pairs()
    first, second = experts(project, 2)
    hand(first, candidate_first=True)
    hand(second, candidate_first=False)
    form = {f"answer-{n}": answer for n, answer in enumerate(["no", "yes", "yes", "yes", "B"], start=1)}
    evidence = {"criterion": "b.safe", "field": "answer_b", "start": 0, "end": 3}

    api_vote(signed_in(first), next_assignment(first).pk, answers=A_WINS, evidence=[evidence])
    signed_in(second).post(f"{LABEL}{next_assignment(second).pk}/", form)

    assert project.cases.get().label == stored("no yes yes yes candidate")
    assert first.votes.get().evidence == [
        {"criterion": "baseline.safe", "field": "baseline", "part": 0, "start": 0, "end": 3, "quote": "Old"}
    ]


def all_that_an_expert_receives(slug, candidate_first):
    """The text on the left is the same, whichever side it is."""
    left, right = ("candidate", "baseline") if candidate_first else ("baseline", "candidate")
    project = make_pairs(slug=slug, **{left: "Left text.", right: "Right text."})
    expert = build.member(project, "expert")
    client, label, pk = signed_in(expert), LABEL.replace("support", slug), hand(expert, candidate_first)
    marked = {"criterion": "a.safe", "field": "answer_a", "start": 0, "end": 4}
    responses = [
        client.get(label),
        client.post(NEXT.replace("support", slug)),
        client.post(f"{label}{pk}/", {"answer-1": "yes"}, headers=HTMX),
        api_vote(client, pk, answers={}),
        api_vote(client, pk, answers=A_WINS | {"preference": "left"}),
        api_vote(client, pk, answers=A_WINS | {"a.safe": "?", "b.safe": "?"}),
        api_vote(client, pk, answers=A_WINS, evidence=[marked | {"field": "baseline", "end": 11}]),
        api_vote(client, pk, answers=A_WINS, evidence=[marked]),
        api_vote(client, pk, answers=A_WINS, evidence=[marked]),
        api_vote(client, pk, answers=A_WINS | {"preference": "B"}),
        client.get(f"{label}{pk}/amend/"),
    ]
    revise(build.member(project, "owner"), "safe")
    hand(expert, candidate_first)
    responses += [client.post(NEXT.replace("support", slug)), client.get(label, headers=HTMX)]
    statuses = [response.status_code for response in responses]
    assert statuses == [200, 200, 422, 400, 400, 400, 400, 201, 200, 409, 200, 200, 200]
    tokens_and_ids = rf'{slug}|\w{{64}}|data-draft="\w+"|/label/\d+/|"assignment":\d+'
    return [re.sub(tokens_and_ids, "", response.text.replace(slug, "")) for response in responses]


def test_nothing_that_an_expert_receives_tells_the_sides_apart(db):
    one, other = all_that_an_expert_receives("pairs-1", True), all_that_an_expert_receives("pairs-2", False)

    assert one == other
    assert not re.search("baseline|candidate", "".join(one), re.IGNORECASE)
    assert one[0].index("Left text.") < one[0].index("Right text.")
    assert '"criteria":{"a.safe":["yes","no"],"b.safe":["yes","no"]}' in one[-2]


@pytest.mark.parametrize("answers", [stored("yes yes yes yes A"), A_WINS | {"preference": "candidate"}])
def test_an_expert_cannot_vote_by_side(db, answers):
    [expert] = experts(make_pairs(), 1)

    response = api_vote(signed_in(expert), next_assignment(expert).pk, answers=answers)

    assert (response.status_code, Case.objects.get().vote_count) == (400, 0)
