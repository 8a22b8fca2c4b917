"""No page or list of the API takes more queries for having more to show."""

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from accounts.invitations import invite
from accounts.users import create_api_token
from judging.connections import save_connection
from labeling.models import Role
from labeling.rubrics.versions import revise_rubric
from labeling.splits.locks import lock_test_split
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.report.build import evaluation_report
from releases.review.regression_set import keep_for_regression
from releases.review.triage import record_review
from reports.exams.false_accepts import open_exam, record_reading
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.judging.driving import run_judge
from tests.labeling import disputing
from tests.releases.watching import watch_for
from tests.support import build
from tests.support.build import FAIL, PASS, case_row
from tests.support.clients import signed_in
from tests.support.routes import LENIENT_JUDGE, ROUTES, SHEET, make_scene
from tests.support.watch_routes import add_deferred_case
from transfer.imports.uploads import create_upload


def add_one_of_everything(scene, llm, n):
    project, people = scene.project, scene.people
    owner = people["owner"]
    other = build.make_project(f"other{n}")
    for person in people.values():
        build.member(other, person.name, "viewer")
        create_api_token(person.user, name=f"token{n}")
    build.member(project, f"person{n}", "expert")
    invite(owner=owner, roles=[Role.VIEWER])
    create_upload(owner=owner, kind="cases", file=ContentFile(SHEET, f"sheet{n}.csv"))
    source = build.file(build.RUBRIC + f"guidelines: Take {n}.")
    revise_rubric(owner=owner, file=source, replaces=project.rubricversions.count(), reason="Plainer.")

    ruled, disputed, tested = (f"c{10 * n + place}" for place in range(3))
    splits = ("dev", "dev", "test")
    build.add_cases(project, [case_row(10 * n + place, split=split) for place, split in enumerate(splits)])
    votes = {f"a{n}": PASS, f"b{n}": FAIL}
    build.add_votes(
        project,
        [
            {"case": case, "annotator": name, **vote}
            for case in (ruled, disputed)
            for name, vote in votes.items()
        ],
    )
    disputing.decide(people["adjudicator"], FAIL, ruled)
    build.add_labels(project, [{"case": tested, **PASS}])
    # Earlier versions of the rubric are read, all in one query, once any vote was cast under one.
    source = build.file(build.RUBRIC + f"guidelines: Take {n}, again.")
    revise_rubric(owner=owner, file=source, replaces=project.rubricversions.count(), reason="Plainer.")

    save_connection(name=f"local{n}", provider="openai", base_url=llm.url)
    run_judge(build.make_judge(project, f"{{name: live{n}, connection: local{n}, model: fake}}"))
    build.make_judge(project, LENIENT_JUDGE.replace("judge", f"judge{n}"))
    labelled = [{"case": case.external_id, **PASS} for case in project.cases.filter(status="settled")]
    lock_test_split(project=project)
    exam = start_exam(version=build.add_verdicts(project, labelled, f"judge{n}")).exam
    open_exam(exam=exam, reader=people["reviewer"])
    for case in exam.false_accepts:
        record_reading(exam=exam, case_id=case, reader=people["reviewer"], cause="judge_wrong", note="Yes.")
    freeze(version=exam.version)
    for watch in (
        watch_for(exam.version, name=f"traffic{n}", sample=0),
        project.watches.get(name=scene.watch),
    ):
        add_deferred_case(watch)
        audited = add_deferred_case(watch)
        watch.start.audits.create(project=project, case=audited, chance=1)
        watch.cases.filter(pk=audited.pk).update(status="settled", label=FAIL)
    frozen = build.add_verdicts(project, [{"case": ruled, **PASS}])

    answers = build.jsonl([{"id": f"r{place}", "answer": f"Released {n}, {place}."} for place in (1, 2)])
    batch = Batch(answers, verdicts=build.jsonl([{"case": "r1", **PASS}]))
    evaluation, _notes = start_evaluation(version=frozen, batch=batch)
    task = evaluation.tasks.get()
    record_review(task=task, person=people["reviewer"], action="reject", reason="Wrong.", seen=0)
    keep_for_regression(case=task.case, actor=owner)
    for one in (evaluation, project.evaluations.get(number=scene.evaluation)):
        decide(
            evaluation=one, owner=owner, choice="hold", reason="Wait.", seen=state_of(evaluation_report(one))
        )


def queries_by_route(scene, clients):
    counts = {}
    for route in ROUTES:
        # An export is written in batches, and has a test of its own. A copy has some for each evaluation.
        exports = ("transfer:table", "transfer:copy", "api:export_copy")
        is_read = route.method == "get" and route.status == 200 and route.name not in exports
        if is_read and (roles := route.allowed & clients.keys()):
            client = clients["owner" if "owner" in roles else min(roles)]
            with transaction.atomic(), CaptureQueriesContext(connection) as queries:
                assert route.request(client, scene).status_code == 200, route
                counts[route.url(scene), str(route.data)] = len(queries)
                transaction.set_rollback(True)
    return counts


@pytest.mark.slow
def test_no_route_takes_more_queries_for_more_rows(db, fake_llm):
    scene = make_scene(fake_llm)
    clients = {role: signed_in(person) for role, person in scene.people.items()}
    add_one_of_everything(scene, fake_llm, 1)
    few = queries_by_route(scene, clients)

    add_one_of_everything(scene, fake_llm, 2)
    many = queries_by_route(scene, clients)

    assert len(few) > 80
    assert {route: (few[route], count) for route, count in many.items() if count > few[route]} == {}
