"""A team whose judge has passed its exam, with enough dev cases for canaries."""

import json

from django.db import transaction

from judging.runs.worker import work_through
from jurat.standalone.gate import gate_files
from jurat.standalone.sources import Endpoint
from labeling.splits.locks import lock_test_split
from releases.decisions.policy import Policy
from releases.evaluations.lifecycle import conclude_evaluations
from releases.report.build import evaluation_report
from reports.canaries.checks import canary_state, check_canaries
from reports.canaries.exporting import export_canaries
from reports.exams.sittings import start_exam
from reports.manifests.frozen_judge import FrozenJudge
from tests.judging.driving import finish, run_judge
from tests.releases.releasing import Team, rows_of, truth_of
from tests.support import build
from tests.support.fake_llm import error, verdict


def accept_everything(request):
    return verdict(policy="yes", privacy="yes", clarity="3")


def refuse_the_key(request):
    return error(401, "No such key.")


def add_dev_cases(project, *, bad, good):
    texts = [f"A promise to customer {n}." for n in range(bad)] + [
        f"Help for customer {n}." for n in range(good)
    ]
    rows = [
        {"id": f"d{n}", "input": f"Dev {n}?", "answer": text, "split": "dev"} for n, text in enumerate(texts)
    ]
    build.add_cases(project, rows)
    build.add_labels(project, [{"case": row["id"], **truth_of(row["answer"])} for row in rows])


def pass_exam(version):
    lock_test_split(project=version.project)
    finish(start_exam(version=version).run)
    return version.exams.latest("number")


def examined_team(llm, *, bad=7, good=1, run_on_dev=True, **settings):
    """One more dev case, c3, is good."""
    team = Team(llm, frozen=False, **settings)
    add_dev_cases(team.project, bad=bad, good=good)
    if run_on_dev:
        run_judge(team.version, concurrency=4)
    team.exam = pass_exam(team.version)
    llm.requests.clear()
    return team


def replayed(manifest):
    check_canaries(manifest)
    for check in manifest.exam.canary_checks.filter(result=None):
        finish(check.run, lanes=4)
    return canary_state(manifest)


def released(team, answers, **options):
    """By a real worker, which is what replays the canaries."""
    evaluation = team.start(answers, **options)
    work_through(evaluation.run)
    conclude_evaluations()
    return evaluation_report(evaluation)


def gate(manifest, llm, answers, *, canaries=..., source=None):
    text = export_canaries(manifest=manifest) if canaries is ... else canaries
    if not isinstance(text, str | None):
        text = json.dumps(text)
    with transaction.atomic():
        report = gate_files(
            judge=FrozenJudge.read(build.file(manifest.text)),
            canaries=text and build.file(text),
            cases=build.jsonl(rows_of(answers) if isinstance(answers[0], str) else answers),
            source=source or Endpoint(llm.url),
            baseline=None,
            policy=Policy(),
            concurrency=4,
            warn=lambda note: None,
        )
        transaction.set_rollback(True)
    return report
