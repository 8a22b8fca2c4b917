import pytest

from accounts.invitations import invite, withdraw
from judging.checklist.consent import Consent
from judging.checklist.model_advice import prepare_consultation
from judging.connections import save_connection
from judging.judges.versions import add_judge
from judging.runs.lifecycle import resume_run, start_run, stop_run
from judging.runs.plans import Plan
from judging.runs.split_undo import undo_split
from labeling.cases.mending import restore_cases, withdraw_cases
from labeling.disputes.adjudication import dismiss_flag
from labeling.disputes.bulk_rulings import last_vote_in, rule_in_bulk
from labeling.disputes.discussion import comment
from labeling.imports.typed_correction import correct_case
from labeling.labels.doubts import doubt_label
from labeling.models import Event
from labeling.notes.sorting import rename_tag
from labeling.projects.event_log import ACTIONS, ROWS_IN_DETAIL, record_event
from labeling.projects.members import set_roles
from labeling.projects.pilot import end_pilot, start_pilot
from labeling.projects.voter_links import find_voter, unlink_voter
from labeling.rubrics.versions import restore_rubric, revise_rubric
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from labeling.voting.queue import next_assignment, skip_assignment
from releases.decisions.policy import Policy, set_policy
from releases.evaluations.lifecycle import cancel_evaluation
from releases.review.audits import end_audit
from releases.review.regression_set import copy_to_dev, drop_from_regression, keep_for_regression
from releases.review.triage import flag_answer, waive_checks
from releases.watches.lifecycle import Settings, change_watch, restart_watch
from reports.exams.false_accepts import open_exam
from reports.exams.fresh_lock import lock_fresh_cases
from reports.exams.sittings import start_exam
from reports.improving.lifecycle import start_improvement
from tests.judging.driving import connected_judge, finish, run_judge
from tests.labeling.disputing import GRADED, afresh, configure, decide, flag_next, graded, voted
from tests.releases.releasing import Team
from tests.releases.watching import watch_for
from tests.reports.examining import BUDGETS, add_labelled, locked_project
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import error, verdict
from tests.support.routes import make_scene
from tests.support.splitting import split_cases
from tests.transfer.archiving import SAME, archived
from tests.transfer.exporting import exported
from transfer.archive.unpacking import import_project
from transfer.erasure.anonymise import anonymise
from transfer.erasure.erase_case import erase_case
from transfer.imports.undo import find_import, undo_import

LOG = "/projects/support/log/"
PLAIN_DETAIL = {
    *("asked_again", "by_consensus", "cases", "choice", "digest", "evaluation", "exam", "format", "judge"),
    *("lock", "roles", "rows", "rule", "shown_fields", "table", "unasked", "version", "votes_per_case"),
    *("reason", "restores", "locks_lifted", "watch", "reviews"),
}


def rows(person, **asked):
    return signed_in(person).get(f"/projects/{person.project.slug}/log/", asked).context["rows"][::-1]


def do_everything(llm):
    project = voted([graded(3), graded(4)], [graded(1), graded(4)], [], [], rubric=GRADED)
    owner = build.member(project, "olga", "owner", "adjudicator")
    ann, ben, cyd, _spare = (build.member(project, name, "expert") for name in ("ann", "ben", "cyd", "dov"))
    build.add_labels(project, [{"case": "c4", **graded(5)}])
    build.add_votes(project, [{"case": "c4", "annotator": "eve", "tags": "curt", **graded(5)}])
    rename_tag(owner=owner, old="curt", new="rude")
    configure(owner, by_consensus=True, shown_fields=["100%s"])
    revise_rubric(owner=owner, file=build.file(GRADED + "# Checked."), replaces=1, reason="A note.")
    invite(owner=owner, roles=["expert", "viewer"])
    withdraw(invitation=project.invitations.get(), owner=owner)
    start_pilot(owner=owner, size=1)
    end_pilot(owner=owner)
    amend_vote(assignment=build.vote_next(ann, graded(1)).assignment, answers=graded(2))
    skip_assignment(assignment=next_assignment(ben), reason="Not my field.")
    flag_next(cyd)
    dismiss_flag(case=project.cases.get(external_id="c3"), adjudicator=owner, reason="It is sound.")
    set_roles(person=cyd, roles=[], actor=owner)
    comment(case=project.cases.get(external_id="c2"), author=owner, text="Hard one.")
    decide(ann, graded(1), "c2")
    for excluded in (False, True, False):
        decide(owner, graded(4), "c2", excluded=excluded)
    for one in (ann, owner):
        rule_in_bulk(adjudicator=one, bulk_rule="kinder", reason="Close.", up_to_vote=last_vote_in(project))
    split_cases(project=project, test=0.5, seed=1, actor=owner)
    lock_test_split(project=project, actor=owner)
    doubt_label(case=project.cases.filter(split="test", status="settled").first(), actor=owner, reason="Hm.")
    save_connection(name="local", provider="openai", base_url=llm.url)
    run = start_run(Plan(build.make_judge(project, "{name: live, connection: local, model: fake}")))
    stop_run(run=run)
    resume_run(run=run)
    build.add_verdicts(project, [{"case": "c1", "verdict": "accept"}])
    exported(project, "cases", reader=owner)
    return afresh(owner)


def examine(llm):
    scene = make_scene(llm, "examined")
    open_exam(exam=scene.project.exams.get(), reader=scene.people["owner"])
    build.add_cases(scene.project, [build.case_row(8, split="reserve")])
    build.add_labels(scene.project, [{"case": "c8", **build.FAIL}])
    shorter = build.file("{name: listed, checklist: {b: {question: B}}}")
    version, _created = add_judge(project=scene.project, file=shorter, consent=Consent(override="Luck."))
    prepare_consultation(version=version, kind="audit", connection="local", model="fake")
    lock_fresh_cases(project=scene.project, use_reserve=True)
    return scene.people["owner"]


def close_an_exam(llm):
    project = locked_project("closed", bad=2, good=2)
    llm.respond = lambda request: (
        error(400, "No.") if "test-bad" in request.material else verdict(correct="pass")
    )
    version = connected_judge(llm, project=project, extra=BUDGETS)
    run_judge(version)
    finish(start_exam(version=version).run)
    start_exam(version=version, close=True)
    build.add_votes(
        project, [{"case": project.cases.filter(split="dev")[0].external_id, "annotator": "x", **build.PASS}]
    )
    add_labelled(project, "more", bad=10, good=10, split="dev")
    start_improvement(version=version)
    owner = build.voter_as_member(project, "x", "owner")
    unlink_voter(voter=find_voter(project, "x"), owner=owner)
    return owner


def release():
    team = Team(slug="released", checks={"forbidden": ["secret"]})
    evaluation = team.evaluate(["fine", "promise", "secret"], audit_size=1)
    end_audit(evaluation=evaluation)
    set_policy(project=team.project, policy=Policy(margin=0.1))
    reviewed = {"case": team.review(evaluation, "confirm").case, "actor": team.olga}
    waive_checks(evaluation=evaluation, case=team.case(evaluation, 3), owner=team.olga, reason="Public.")
    copy_to_dev(**reviewed)
    keep_for_regression(**reviewed)
    drop_from_regression(case=reviewed["case"], actor=team.olga)
    flag_answer(evaluation=evaluation, case=team.case(evaluation, 1), person=team.olga, reason="Untrue.")
    watch = watch_for(team.version, sample=0)
    change_watch(watch=watch, settings=Settings(reviews=5), actor=team.olga)
    restart_watch(watch=watch, reason="Rolled back.", actor=team.olga)
    team.decide(evaluation, "hold")
    cancel_evaluation(evaluation=evaluation, reason="Too late.", actor=team.olga)
    return team.olga


def mend():
    project = build.make_project("mended", cases=4, votes_per_case=1)
    owner = build.member(project, "mender", "owner", "expert")
    build.vote_next(owner, build.FAIL, tags="curt")
    rename_tag(owner=owner, old="curt", new="rude")
    split_cases(project=project, test=0.5, seed=1)
    undo_split(project=project, reason="A slip.", actor=owner)
    reworded = build.file(build.RUBRIC.replace("correct?", "right?"))
    revise_rubric(owner=owner, file=reworded, replaces=1, reason="Plainer.")
    restore_rubric(owner=owner, number=1, replaces=2, reason="No plainer.")
    case = correct_case(case=project.cases.first(), changes={"answer": "New."}, reason="A typo.", actor=owner)
    for change in (withdraw_cases, restore_cases):
        change(project=project, case_ids=[case.pk], reason="A slip.", actor=owner)
    erase_case(case=case, confirm=case.external_id, reason="Private.", actor=owner)
    undo_import(record=find_import(project, 1), reason="The wrong file.", actor=owner)
    return owner


def move(owner):
    anonymise("released-rita")
    with archived(owner.project) as path:
        return import_project(path=path, slug="moved", accounts=SAME).project.participants.get(
            user=owner.user
        )


def test_every_action_is_recorded_and_reads_as_words(db, fake_llm):
    owner = do_everything(fake_llm)

    readers = [owner, examine(fake_llm), move(release()), close_an_exam(fake_llm), mend()]
    said = [row["what"] for reader in readers for row in rows(reader)]

    assert set(Event.objects.values_list("action", flat=True)) == set(ACTIONS)
    keys = {key for detail in Event.objects.values_list("detail", flat=True) for key in detail}
    # If a new key holds a primary key, it belongs in ROWS_IN_DETAIL. If not, add it to PLAIN_DETAIL.
    assert keys == ROWS_IN_DETAIL.keys() | PLAIN_DETAIL
    assert not [words for words in said if any(mark in words for mark in ("None", "True", "[", "%("))]
    assert set(said) >= {
        "imported votes: 4 from rows.jsonl",
        "changed the settings: by consensus = yes; shown fields = 100%s",
        "withdrew an invitation: expert, viewer",
        "set the roles of cyd: none",
        "ruled in bulk by the rule “Take the more lenient answer”; disputes: 1",
    }
    assert "olga took lock 1 of the test split" in words_of(signed_in(owner).get(LOG))


def test_an_action_with_no_words_cannot_be_recorded(db):
    with pytest.raises(ValueError, match="no words"):
        record_event(build.make_project(), "thing.done")


def test_the_log_filters_by_kind_and_person_and_names_a_case_only_once_it_is_settled(db):
    project = build.make_project(cases=1)
    owner = build.member(project, "owner", "owner", "adjudicator")
    ann, ben = (build.member(project, name, "expert") for name in ("ann", "ben"))
    build.vote_next(ann, PASS)
    build.vote_next(ben, FAIL)

    def listed(**asked):
        return [(row["who"], row["what"], row["case"]) for row in rows(owner, **asked)]

    assert listed(kind="votes") == [("ann", "voted", None), ("ben", "voted", None)]
    decide(owner, PASS)
    assert listed(who=ben.pk) == [("ben", "voted", "c1")]
    assert listed(who="operator", kind="project") == [(None, "made the project", None)]
    assert listed(who=ben.pk, kind="rulings") == listed(kind="\0") == []
