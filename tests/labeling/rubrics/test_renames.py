"""A rename keeps the votes, going back brings labels back, and neither changes an exam or an audit."""

from functools import partial
from types import SimpleNamespace

import pytest

from common.errors import Refused
from labeling.disputes.bulk_rulings import rule_in_bulk
from labeling.models import BulkRule, Case, Vote
from labeling.projects.voter_links import find_voter, link_voter, unlink_voter
from labeling.rubrics.renames import Renames
from labeling.rubrics.versions import (
    Effect,
    draft_restoration,
    draft_revision,
    restore_rubric,
    save_version,
)
from labeling.splits.locks import count_changed_labels, is_locked, lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, submit_vote
from releases.review.audits import fails_critically, people_accept
from reports.calibration.build import project_report
from reports.exams.spent_cases import corrections_since
from reports.labels.agreement import peoples_agreement
from reports.manifests.staleness import staleness_of
from tests.labeling.rubrics.test_rubric_versions import RUDE, team
from tests.labeling.voting.helpers import NO, TWO, YES, ask_for, experts, fresh, revise, rule_on
from tests.releases.releasing import Team, answers_to
from tests.reports.examining import examined, locked_project, new_version
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.transfer.archiving import moved
from tests.transfer.exporting import columns, exported

KIND = TWO.replace(
    "polite: {question: Is it polite?", "kind: {question: Kind?, labels: [warm, cold], failing: cold"
)
TO_KIND = Renames({"polite": "kind"}, {"kind": {"yes": "warm", "no": "cold"}})
RIGHT = "criteria:\n  right: {question: Right?, labels: [good, bad], failing: bad}\n"
TO_RIGHT = Renames({"correct": "right"}, {"right": {"pass": "good", "fail": "bad"}})


def rename(owner, source, renames=None):
    owner = fresh(owner)
    return save_version(
        draft_revision(owner.project, build.file(source), (), renames), owner=owner, reason="So."
    )


def go_back(owner, number):
    owner = fresh(owner)
    return restore_rubric(
        owner=owner, number=number, replaces=owner.project.rubric_version.number, reason="So."
    )


@pytest.mark.parametrize(
    ("source", "renames", "label"),
    [
        (TWO.replace("polite: {question: Is it", "Polite: {question: Was it"), None, {"Polite": "no"}),
        (TWO.replace("polite:", "civil:"), None, {"civil": "no"}),
        (TWO.replace("polite?", "polite?, labels: [Yes, No]"), None, {"polite": "No"}),
        (KIND, TO_KIND, {"kind": "cold"}),
    ],
)
def test_a_rename_keeps_the_label_and_edits_no_vote(db, source, renames, label):
    project, owner, first, _second = team(RUDE, RUDE)

    version = rename(owner, source, renames)

    assert (project.cases.get().label, version.meaning_since) == ({"correct": "yes"} | label, 1)
    assert (next_assignment(first), [vote.answers for vote in Vote.objects.all()]) == (None, [RUDE, RUDE])


def test_a_form_open_during_a_rename_counts_and_can_be_amended(db):
    project, owner, first, second = team()
    opened = next_assignment(first)
    rename(owner, KIND, TO_KIND)
    marked = [{"criterion": "polite", "field": "answer", "start": 0, "end": 6}]

    submit_vote(assignment=opened, answers=YES)
    amend_vote(assignment=opened, answers=RUDE, evidence=marked)
    build.vote_next(second, {"correct": "yes", "kind": "cold"})

    case = project.cases.get()
    assert case.label == {"correct": "yes", "kind": "cold"}
    stances = signed_in(owner).get(f"/projects/support/cases/{case.pk}/").context["stances"]
    assert [item["criterion"] for stance in stances for item in stance.evidence] == ["kind"]
    assert {one.humans.raw_agreement.value for one in peoples_agreement(fresh(owner).project).questions} == {
        1
    }


def test_exports_use_the_new_names_and_a_moved_project_can_still_go_back(db):
    project, owner, *_experts = team(RUDE, RUDE)
    rename(owner, KIND, TO_KIND)

    copy = moved(fresh(owner).project).project

    for table, rows in (("votes", 2), ("labels", 1)):
        assert columns(exported(project, table), "kind") == [("cold",)] * rows
        assert columns(exported(copy, table), "kind") == [("cold",)] * rows
    save_version(draft_restoration(copy, 1), owner=None, reason="So.")
    assert copy.cases.get().label == RUDE


def test_a_pairs_two_sides_are_renamed_together(db):
    source = "kind: pairwise\npreference: {question: Which?}\ncriteria: {safe: {question: Safe?}}\n"
    project = build.make_project(rubric=source)
    build.add_cases(project, [{"id": "c1", "baseline": "A.", "candidate": "B."}])
    build.add_labels(
        project, [{"case": "c1", "preference": "tie", "baseline.safe": "yes", "candidate.safe": "no"}]
    )

    rename(build.member(project, "owner"), source.replace("safe:", "harmless:"))

    assert project.cases.get().label == {
        "preference": "tie",
        "baseline.harmless": "yes",
        "candidate.harmless": "no",
    }


@pytest.mark.parametrize(
    ("renames", "code"),
    [
        (Renames(labels={"polite": {"yes": "no", "no": "yes"}}), "name_was_taken"),
        (Renames({"polite": "correct", "correct": "polite"}), "name_was_taken"),
        (Renames({"tone": "polite"}), "bad_rename"),
        (Renames({"correct": "polite", "polite": "polite"}), "bad_rename"),
        (Renames(labels={"tone": {"yes": "no"}}), "no_such_criterion"),
    ],
)
def test_a_rename_cannot_swap_or_merge(db, renames, code):
    _project, owner, *_experts = team(RUDE, RUDE)

    with pytest.raises(Refused) as refusal:
        rename(owner, TWO + "# Swapped.\n", renames)

    assert refusal.value.code == code


def test_a_judges_report_lock_and_exam_are_the_same_after_a_rename(db):
    project = locked_project()
    version, owner = new_version(project, "dev-bad1", "test-bad1"), build.member(project, "owner")
    exam, before = examined(version), project_report(version)

    rename(owner, RIGHT, TO_RIGHT)

    project = fresh(owner).project
    after, lock = project_report(project.judgeversions.get()), project.locks.get()
    assert (after.confusion, after.criteria["right"].matrix) == (before.confusion, [[3, 0], [1, 2]])
    assert (count_changed_labels(lock), corrections_since(lock), staleness_of(project.exams.get())) == (
        0,
        [],
        [],
    )
    assert examined(project.judgeversions.get()) == exam
    cell = signed_in(owner).get(
        "/projects/support/reports/judge/1/cases/?show=answers&on=right&label=bad&judge=good"
    )
    assert "dev-bad1" in words_of(cell)


def test_a_judge_made_after_a_rename_is_examined_on_the_lock_from_before(db):
    project = locked_project()
    owner = build.member(project, "owner")
    rename(owner, RIGHT, TO_RIGHT)
    project = fresh(owner).project
    build.make_judge(project, "name: judge\nbudgets: {false_accept: 0.3}\n")
    rows = [{"case": case.external_id, "right": "good"} for case in project.cases]

    exam = examined(build.add_verdicts(project, rows))

    assert (exam.outcome, len(exam.false_accepts)) == ("fail", 20)


@pytest.mark.parametrize("excluded", [False, True])
def test_the_way_there_and_back_does_not_rewrite_a_failed_exam(db, excluded):
    project, wrong = locked_project(), [f"test-bad{number}" for number in range(1, 11)]
    owner = build.member(project, "owner", "owner", "adjudicator")
    assert examined(new_version(project, *wrong)).outcome == "fail"
    revise(
        owner,
        source="criteria: {correct: {question: Q, labels: [pass, fail]}, more: {question: R}}",
    )
    build.add_labels(fresh(owner).project, [{"case": one, "correct": "", "more": "yes"} for one in wrong])
    for case in project.cases.filter(external_id__in=wrong):
        rule_on(case, owner, build.PASS | {"more": "yes"}, excluded=excluded)
    if not excluded:
        lock_test_split(project=fresh(owner).project)

    go_back(owner, 1)

    project = fresh(owner).project
    assert is_locked(project, project.cases.get(external_id=wrong[0]))
    lock_test_split(project=project)
    again = examined(project.judgeversions.get())
    assert (again.outcome, len(again.false_accepts)) == ("fail", 10)


def test_a_locked_vote_cannot_be_amended_on_the_way_there_and_back(db):
    project = build.make_project(rubric=TWO, votes_per_case=1)
    build.add_cases(project, [build.case_row(1, split="test")])
    owner = build.member(project, "owner", "owner", "expert")
    vote = build.vote_next(owner, NO)
    lock_test_split(project=project)
    revise(owner, source=TWO + "  more: {question: More?}\n")

    with pytest.raises(Refused, match="locked"):
        amend_vote(assignment=fresh(owner).assignments.get(pk=vote.assignment_id), answers=YES)

    go_back(owner, 1)
    assert project.cases.get().label == NO


@pytest.mark.parametrize("way", ["more votes", "one voter"])
def test_a_locked_case_that_lost_its_label_on_the_way_there_and_back_is_not_left_out(db, way):
    project = build.make_project(rubric=TWO)
    build.add_cases(project, [build.case_row(number, split="test") for number in (1, 2)])
    build.add_votes(project, [{"case": "c1", "annotator": name, **NO} for name in ("ann", "ben")])
    build.add_labels(project, [{"case": "c2", **YES}])
    owner, people = build.member(project, "owner", "owner", "adjudicator"), experts(project, 3)
    lock_test_split(project=project)
    revise(owner, source=TWO + "  more: {question: More?}\n")
    if way == "more votes":
        ask_for(owner, 3)
    else:
        for name in ("ann", "ben"):
            link_voter(voter=find_voter(project, name), person=fresh(people[0]), owner=None)
    go_back(owner, 1)

    with pytest.raises(Refused, match="Still waiting: 1"):
        lock_test_split(project=fresh(owner).project)

    build.vote_next(fresh(people[1]), YES)
    rule_on(project.cases.get(external_id="c1"), owner, NO)
    assert lock_test_split(project=fresh(owner).project) == project.locks.get()


@pytest.mark.parametrize("way", ["ruling", "exclusion", "rule for minor disputes"])
def test_unlinking_a_voter_on_the_way_there_and_back_changes_no_locked_label(db, way):
    rubric = "criteria:\n  clear: {question: Clear?, scale: {1: Dim, 2: Fair, 3: Plain}, accept_from: 2}\n"
    project = build.make_project(rubric=rubric, votes_per_case=1)
    build.add_cases(project, [build.case_row(1, split="test")])
    owner, (person,) = build.member(project, "owner", "owner", "adjudicator"), experts(project, 1)
    for name, answer in (("ann", "2"), ("ben", "3")):
        build.add_votes(project, [{"case": "c1", "annotator": name, "clear": answer}])
        link_voter(voter=find_voter(project, name), person=fresh(person), owner=None)
    lock = lock_test_split(project=project)
    revise(owner, source=rubric + "  more: {question: More?}\n")
    unlink_voter(voter=find_voter(fresh(owner).project, "ann"), owner=None)
    go_back(owner, 1)
    case = project.cases.get(dispute=Case.Dispute.MINOR)
    change = partial(rule_on, case, owner, {"clear": "2"}, excluded=way == "exclusion")
    if way == "rule for minor disputes":
        rule = {"bulk_rule": BulkRule.values[0], "reason": "Strict.", "up_to_vote": 10**9}
        change = partial(rule_in_bulk, adjudicator=fresh(owner), **rule)

    with pytest.raises(Refused, match=r"give back its label: clear = 3|No minor dispute"):
        change()

    rule_on(case, owner, {"clear": "3"})
    assert lock_test_split(project=fresh(owner).project) == lock


def test_an_audits_labels_are_read_whatever_was_renamed_or_taken_back(db):
    people = Team(frozen=False)
    source = people.project.rubric_version.source
    version = build.make_judge(people.project, "name: plain")
    label = answers_to("promise")
    rename(people.olga, source.replace("policy:", "rules:"))
    rename(people.olga, source.replace("policy:", "terms:"))
    revise(people.olga, "terms")
    rename(people.olga, source.replace("policy:", "law:"))
    go_back(people.olga, 1)
    evaluation = SimpleNamespace(version=version, project=fresh(people.olga).project)

    for name in ("policy", "rules", "terms", "law"):
        stored = {name if key == "policy" else key: answer for key, answer in label.items()}
        assert (people_accept(evaluation, stored), fails_critically(evaluation, stored)) == (False, True)


def test_going_back_brings_back_votes_and_rulings(db):
    project, owner, first, second = team(YES, NO)
    rule_on(project.cases.get(), owner, RUDE)
    revise(owner, "polite")
    build.vote_next(first, YES)
    build.vote_next(second, NO)
    rule_on(project.cases.get(), owner, YES)

    go_back(owner, 1)
    assert project.cases.get().label == RUDE
    go_back(owner, 2)
    assert project.cases.get().label == YES


def test_after_going_back_each_expert_is_asked_only_what_they_have_not_answered(db):
    project, owner, first, second = team(YES)
    revise(owner, "polite")
    build.vote_next(second, YES)

    go_back(owner, 1)

    assert (next_assignment(fresh(first)), next_assignment(fresh(second)).questions) == (None, ["polite"])
    build.vote_next(fresh(second), YES)
    assert project.cases.get().label == YES


def test_the_page_says_what_going_back_does_and_saves_no_other_number(db):
    project, owner, *_experts = team(YES, YES)
    revise(owner, "polite")
    client, sent = signed_in(owner), {"step": "save", "replaces": 2, "reason": "A slip."}
    address = "/projects/support/rubric/1/restore/"

    assert client.get(address).context["effect"] == Effect(sent_back=0, brought_back=1)
    assert client.post(address, sent | {"sends_back": 3}).status_code == 422
    assert "goes back to version 1" in words_of(client.post(address, sent | {"sends_back": 0}, follow=True))
    assert project.cases.get().label == YES


def test_the_api_renames_and_goes_back(db):
    project, owner, *_experts = team(RUDE, RUDE)
    api, address = signed_in(owner), "/api/v1/projects/support/rubrics/"
    body = {"file": KIND, "renamed": TO_KIND.criteria, "renamed_labels": TO_KIND.labels}

    api.post(address, body | {"replaces": 1, "reason": "So."}, content_type="application/json")
    assert project.cases.get().label["kind"] == "cold"
    back = api.post(f"{address}1/restore/", {"replaces": 2, "reason": "So."}, content_type="application/json")
    assert (back.json()["restores"], project.cases.get().label) == (1, RUDE)


def test_the_commands_say_how_many_labels_go_back_before_they_save(install):
    install.run("project", "create", "p", "--rubric", install.write("first.yaml", build.RUBRIC))
    install.run("import", "cases", "p", install.write("cases.csv", "id,answer\nc1,One.\n"))
    install.run("import", "labels", "p", install.write("labels.csv", "case,correct\nc1,fail\n"))
    command = ["rubric", "revise", "p", install.write("second.yaml", RIGHT), "--reason", "Plainer."]
    renames = [
        "--rename",
        "correct=right",
        "--rename-label",
        "right:pass=good",
        "--rename-label",
        "right:fail=bad",
    ]

    assert "sends 1 label back" in install.run(*command, status=2).stdout
    assert "sends no label back.\nThe rubric is now at version 2" in install.run(*command, *renames).stdout
    assert "version 3" in install.run("rubric", "restore", "p", "1", "--reason", "Worse.").stdout
