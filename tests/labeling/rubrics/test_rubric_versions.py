"""A clarification keeps the votes, and a change of meaning asks only that criterion again."""

import pytest

from common.errors import BadFile, Conflict, Refused
from judging.judges.versions import find_version
from labeling.models import Vote
from labeling.rubrics.versions import revise_rubric
from labeling.splits.locks import is_outdated, lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from reports.calibration.build import project_report
from reports.render.wording import left_out
from tests.labeling.voting.helpers import (
    HTMX,
    LABEL,
    NEXT,
    NO,
    TWO,
    YES,
    api_vote,
    experts,
    fresh,
    revise,
    rule_on,
    standing,
)
from tests.support import build
from tests.support.clients import signed_in, words_of

RUDE = YES | {"polite": "no"}
CRITICAL = TWO.replace("polite?", "polite?, critical: true")


def team(*votes, **columns):
    project = build.make_project(rubric=TWO)
    build.add_cases(project, [build.case_row(1, **columns)])
    owner, people = build.member(project, "owner", "owner", "adjudicator"), experts(project, 2)
    for expert, answers in zip(people, votes, strict=False):
        build.vote_next(expert, answers)
    return project, owner, *people


def test_a_clarification_keeps_the_votes_and_the_label(db):
    project, owner, first, _second = team(YES, YES)

    version = revise(owner, source=TWO.replace("Is it polite?", "Is it civil?"))

    assert (version.number, version.meaning_since) == (2, 1)
    assert (project.cases.get().label, next_assignment(first)) == (YES, None)


def test_a_change_of_meaning_asks_only_that_criterion_on_the_page_and_in_the_api(db):
    project, owner, first, second = team(YES, YES)
    revise(owner, "polite")
    page, api = signed_in(first), signed_in(second)
    assert standing(project) == "open"

    shown, handed = page.get(LABEL), api.post(NEXT).json()
    page.post(f"{LABEL}{shown.context['assignment_id']}/", {"answer-1": "no"})
    reply = api_vote(api, handed["assignment"], answers=NO)

    assert [question.name for question in shown.context["questions"]] == ["polite"]
    assert handed["criteria"] == {"polite": ["yes", "no"]}
    assert (reply.status_code, reply.json()["answers"]) == (201, {"polite": "no"})
    assert (project.cases.get().label, Vote.objects.count()) == (RUDE, 4)


def test_on_a_half_voted_case_nobody_is_asked_what_they_have_answered(db):
    project, owner, first, second = team(YES)
    revise(owner, "polite")

    assert [next_assignment(expert).questions for expert in (first, second)] == [["polite"], list(YES)]
    build.vote_next(first, NO)
    build.vote_next(second, RUDE)
    assert project.cases.get().label == RUDE


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        (TWO + "  short: {question: Is it short?}\n", ["short"]),
        (TWO.replace("polite?", "polite?, labels: [pass, fail]"), ["polite"]),
    ],
)
def test_a_new_criterion_or_other_answers_are_asked_without_being_named(db, source, asked):
    _project, owner, first, _second = team(YES, YES)
    revise(owner, source=source)

    assert next_assignment(first).questions == asked


@pytest.mark.parametrize(
    ("source", "state"), [(TWO.partition("  polite")[0], "settled"), (CRITICAL, "critical")]
)
def test_a_change_of_the_rule_settles_again_from_the_same_votes(db, source, state):
    project, owner, _first, _second = team(YES, RUDE)

    assert revise(owner, source=source).meaning_since == 2
    assert standing(project) == state


def test_an_earlier_ruling_stands_for_the_other_criteria(db):
    project, owner, first, second = team(YES, NO)
    rule_on(project.cases.get(), owner, NO)
    revise(owner, "polite")

    for expert in (first, second):
        assert build.vote_next(expert, YES).answers == {"polite": "yes"}

    assert project.cases.values_list("label", "settled_by").get() == (NO | {"polite": "yes"}, "ruled")


def test_an_open_form_outlives_a_clarification_that_reorders_the_criteria(db):
    _project, owner, first, _second = team()
    client = signed_in(first)
    before = client.get(LABEL).context
    revise(owner, source="criteria: {polite: {question: Is it civil?}, correct: {question: Is it right?}}")

    after = client.get(LABEL)
    client.post(f"{LABEL}{before['assignment_id']}/", {"answer-1": "yes", "answer-2": "no"})

    assert (after.context["draft"], "Is it civil?" in after.text) == (before["draft"], True)
    assert Vote.objects.get().answers == RUDE


def test_a_form_open_during_a_change_of_meaning_counts_for_the_other_criteria(db):
    _project, owner, first, _second = team()
    opened = next_assignment(first)
    revise(owner, "polite")
    marked = [{"criterion": name, "field": "answer", "start": 0, "end": 6} for name in YES]

    vote, _created = submit_vote(assignment=opened, answers=YES, evidence=marked)

    assert (vote.answers, [item["criterion"] for item in vote.evidence]) == ({"correct": "yes"}, ["correct"])
    assert submit_vote(assignment=opened, answers=YES, evidence=marked) == (vote, False)
    assert amend_vote(assignment=opened, answers=NO, evidence=vote.evidence).answers == {"correct": "no"}
    assert next_assignment(first).questions == ["polite"]


def test_a_form_whose_every_question_changed_is_asked_again(db):
    _project, owner, first, _second = team()
    opened = next_assignment(first)
    revise(owner, *YES, source=TWO.replace("Is it polite?", "Is it warm?"))

    response = signed_in(first).post(
        f"{LABEL}{opened.pk}/", {"answer-1": "no", "answer-2": "no"}, headers=HTMX
    )

    assert "The rubric changed while you were reading" in words_of(response)
    assert ("Is it warm?" in response.text, Vote.objects.count()) == (True, 0)


def test_two_forms_for_one_case_give_one_vote(db):
    _project, owner, first, _second = team()
    old = next_assignment(first)
    revise(owner, "polite")
    build.vote_next(first, YES)

    with pytest.raises(Conflict, match="already voted"):
        submit_vote(assignment=old, answers=NO)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"replaces": 2}, "at version 1 now"),
        ({"reason": " "}, "Give a reason"),
        ({"new_meaning": ["tone"]}, "no criterion 'tone'"),
        ({"file": build.file(TWO.replace("\n", "\r\n"))}, "Nothing has changed"),
        ({"file": build.file("kind: pairwise\npreference: {question: Q}")}, "`kind` cannot change"),
    ],
)
def test_a_bad_revision_is_refused(db, change, cause):
    project, owner, _first, _second = team()

    with pytest.raises(Refused, match=cause):
        revise_rubric(
            **{"owner": owner, "file": build.file(CRITICAL), "replaces": 1, "reason": "So."} | change
        )

    assert project.rubricversions.count() == 1


def test_only_an_owner_revises(db):
    _project, _owner, expert, _second = team()
    with pytest.raises(Refused, match="owner role"):
        revise(expert)


def test_only_a_change_of_meaning_outdates_a_lock(db):
    project, owner, first, second = team(YES, YES, split="test")
    lock = lock_test_split(project=project)
    revise(owner)
    assert not is_outdated(fresh(owner).project.locks.get())

    revise(owner, "polite")
    for expert in (first, second):
        build.vote_next(expert, {"polite": "no"})

    old = fresh(owner).project.locks.get()
    assert (is_outdated(old), old.digest, old.cases[0]["label"]) == (True, lock.digest, YES)
    new = lock_test_split(project=project)
    assert (new.number, new.cases[0]["label"]) == (2, RUDE)


def test_a_judge_keeps_its_rubric_and_its_report_says_when_that_is_outdated(db):
    project, owner, _first, _second = team(YES, YES)
    build.add_verdicts(project, [{"case": "c1", **YES}])

    def outdated():
        judge = find_version(fresh(owner).project, "judge")
        assert judge.rubric_version.number == 1
        return any("changed its meaning" in note for note in left_out(project_report(judge)))

    revise(owner)
    assert not outdated()
    revise(owner, source=TWO + "  short: {question: Is it short?}\n")
    assert outdated()


def imported_team():
    project = build.make_project(rubric=TWO, cases=1, votes_per_case=1)
    return project, build.member(project, "owner")


@pytest.mark.parametrize("add", [build.add_votes, build.add_labels])
def test_an_old_file_imported_again_does_not_answer_a_changed_question(db, add):
    project, owner = imported_team()
    rows = [{"case": "c1", "annotator": "one", **YES}]
    add(project, rows)
    revise(owner, "polite")

    again = add(fresh(owner).project, rows)

    assert (again.added, again.unchanged, standing(project)) == (0, 1, "open")


@pytest.mark.parametrize("add", [build.add_votes, build.add_labels])
@pytest.mark.parametrize("kept", ["yes", ""])
def test_a_new_file_answers_the_changed_question_and_overwrites_no_other(db, add, kept):
    project, owner = imported_team()
    row = {"case": "c1", "annotator": "one"}
    add(project, [row | YES])
    revise(owner, "polite")
    project = fresh(owner).project

    with pytest.raises(BadFile, match="never overwritten"):
        add(project, [row | NO])
    assert add(project, [row | {"correct": kept, "polite": "no"}]).added == 1

    assert project.cases.get().label == RUDE


@pytest.mark.parametrize("guess", ["yes", "no"])
def test_an_import_cannot_test_a_guess_at_a_hidden_vote(db, guess):
    _project, owner, first, _second = team(YES)
    revise(owner, "polite")

    with pytest.raises(BadFile, match="never overwritten"):
        build.add_votes(
            fresh(owner).project, [{"case": "c1", "annotator": first.name, **YES, "correct": guess}]
        )


def test_an_excluded_case_takes_no_imported_label(db):
    project, owner, _first, _second = team(YES, NO)
    rule_on(project.cases.get(), owner, {}, excluded=True)
    revise(owner, "polite")

    with pytest.raises(BadFile, match="has been excluded"):
        build.add_labels(fresh(owner).project, [{"case": "c1", **YES}])
    assert standing(project) == "excluded"
