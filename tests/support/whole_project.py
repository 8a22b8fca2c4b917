"""A small project with a row in every table, for whatever must keep or remove all of one."""

import json

from django.utils import timezone

from accounts.invitations import invite
from accounts.webhooks.addresses import add_webhook
from judging.checklist.model_advice import consult, prepare_consultation
from judging.runs.split_undo import undo_split
from judging.verdicts.showings import record_shown_cases
from labeling.cases.mending import restore_cases, withdraw_cases
from labeling.disputes.discussion import comment
from labeling.disputes.visits import record_visit
from labeling.models import TagRename, Webhook
from labeling.projects.members import set_roles
from labeling.splits.locks import lock_test_split
from labeling.voting.amendments import amend_vote
from releases.decisions.policy import Policy, set_policy
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, cancel_evaluation, conclude_evaluations, start_evaluation
from releases.report.build import evaluation_report
from releases.review.regression_set import keep_for_regression
from releases.review.triage import next_task, record_review
from releases.watches.alarm import check_alarms
from reports.canaries.checks import check_canaries
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from reports.models import Improvement
from tests.judging.checklisting import Bench, checklist, read_the_marks
from tests.judging.driving import finish
from tests.labeling import disputing
from tests.releases.tracing import send_spans, span
from tests.releases.watching import flow, watch_for
from tests.reports.examining import read_all
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.fake_llm import completion
from tests.support.splitting import split_cases
from tests.support.talks import data_address, picture

BUDGETS = {"false_accept": 1, "false_reject": 1, "unscored": 1}
EDIT = {"explanation": "It misses gaps.", "case": "2", "action": "add", "item": "gap", "question": "No gap?"}


def whole_project(llm, slug="support"):
    """c1 to c4 are dev. c5 to c7 are test, and c6 is the false accept. c8 has one of its two votes."""
    marks = {"good": ["", "fuss"], "bad": ["lie", "gap"]}
    bench = Bench(checklist("lie", "fuss"), llm=llm, slug=slug, budgets=BUDGETS, **marks)
    project, version, owner = bench.project, bench.latest, bench.owner
    add_webhook(name=slug, url="http://hook.invalid/", format="json", project=project)
    llm.respond = lambda request: completion(json.dumps({"edits": [EDIT]}))
    consult(prepare_consultation(version=version, kind="proposals").pk)
    llm.respond = read_the_marks
    Improvement.objects.create(version=version, ended_at=timezone.now(), trouble="It was stopped.")

    first, second = (build.member(project, f"{slug}-{name}", "expert") for name in ("first", "second"))
    reviewer = build.member(project, f"{slug}-reviewer", "reviewer")
    set_roles(person=build.member(project, f"{slug}-former", "viewer"), roles=[])
    invite(owner=owner, roles=["expert"])
    disputing.configure(owner, by_consensus=True)
    _label_test_cases(project, first, second)
    split_cases(project=project, test=0.6, seed=2)
    undo_split(project=project, reason="Too few in test.", actor=owner)
    split_cases(project=project, test=0.99, seed=1)
    lock_test_split(project=project)
    finish(start_exam(version=version).run)
    read_all(version.exams.get(), reviewer)
    manifest = freeze(version=version, canaries=False)
    _release(version, owner, reviewer, experts=(first, second))
    _replay_a_canary(manifest)
    _sound_an_alarm(version, experts=(first, second))
    build.add_cases(project, [case_row(8, split="dev", language="ру", photo=data_address(picture()))])
    build.vote_next(first, FAIL, "Still hidden.", "curt")
    TagRename.objects.create(project=project, author=owner, old="curt", new="rude")
    record_shown_cases(project, [project.cases.get(external_id="c1").pk])
    for mend in (withdraw_cases, restore_cases):
        mend(project=project, case_ids=[project.every_case.get(external_id="c1").pk], reason="A slip.")
    build.index_cases(project)
    # It has its deliveries, and no worker must send them.
    Webhook.objects.filter(project=project).update(is_off=True)
    return project


def _label_test_cases(project, first, second):
    for number, marks, votes in ((5, "", PASS), (6, "gap", FAIL)):
        build.add_cases(project, [case_row(number, answer=f"Answer {number}. [{marks}]", split="test")])
        build.add_votes(project, [{"case": f"c{number}", "annotator": name, **votes} for name in "ab"])
    build.add_cases(project, [case_row(7, answer="Answer 7. [lie]")])
    amend_vote(assignment=build.vote_next(first, FAIL).assignment, answers=PASS, note="On reflection.")
    build.vote_next(second, FAIL)
    disputing.decide(first, FAIL, "c7")
    comment(case=project.cases.get(external_id="c7"), author=disputing.afresh(second), text="Agreed.")
    disputing.decide(second, FAIL, "c7")
    record_visit(first, project.cases.get(external_id="c7"))


def _replay_a_canary(manifest):
    """Freezing would make none from so few cases."""
    case = manifest.project.cases.get(external_id="c3")
    manifest.canaries.create(project=manifest.project, judge=manifest.exam.version, case=case, accepted=False)
    check_canaries(manifest)
    finish(manifest.exam.canary_checks.get().run)


def _release(version, owner, reviewer, experts):
    set_policy(project=version.project, policy=Policy(margin=0.1))
    rows = [{"id": "r1", "answer": "Released. []"}, {"id": "r2", "answer": "Unsure. [lie?]"}]
    evaluation, _notes = start_evaluation(
        version=version, batch=Batch(build.jsonl(rows), audit_size=1, seed=1)
    )
    finish(evaluation.run)
    conclude_evaluations()
    for expert in experts:
        build.vote_next(expert, PASS)
    task = next_task(reviewer, evaluation)
    record_review(task=task, person=reviewer, action="reject", reason="", seen=0)
    keep_for_regression(case=task.case, actor=reviewer)
    seen = state_of(evaluation_report(evaluation))
    decide(evaluation=evaluation, owner=owner, choice="hold", reason="Not yet.", seen=seen)
    mistaken, _notes = start_evaluation(
        version=version, batch=Batch(build.jsonl([{"answer": "Wrong file. []"}]))
    )
    finish(mistaken.run)
    cancel_evaluation(evaluation=mistaken, reason="The wrong file.", actor=owner)


def _sound_an_alarm(version, experts):
    """It takes seven bad answers in a row."""
    watch = watch_for(version, limit=0.01, audit=7)
    flow(watch, ["Watched. []"] * 7, metadata={"topic": "refunds"})
    for expert in experts * 7:
        build.vote_next(expert, FAIL)
    check_alarms(watch)
    send_spans(watch, span(1, 1))
