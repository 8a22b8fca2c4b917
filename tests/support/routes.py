"""Every route, who may use it, and a project in which each has something to show."""

from types import SimpleNamespace

from django.core.files.base import ContentFile
from django.urls import URLResolver, get_resolver

from accounts.invitations import invite
from judging.connections import save_connection
from judging.models import Run
from judging.runs.lifecycle import start_run
from judging.runs.plans import Plan
from labeling.cases.images import ticket_for
from labeling.models import Role
from labeling.splits.locks import lock_test_split
from labeling.voting.queue import next_assignment
from releases.decisions.record import decide, state_of
from releases.evaluations.lifecycle import Batch, start_evaluation
from releases.report.build import evaluation_report
from reports.exams.false_accepts import open_exam, record_reading
from reports.exams.sittings import start_exam
from reports.manifests.freezing import freeze
from tests.judging.driving import run_judge
from tests.support import (
    api_routes,
    build,
    deletion_routes,
    export_routes,
    site_routes,
    traffic_routes,
    watch_routes,
)
from tests.support.build import FAIL, PASS, case_row
from tests.support.route import ANYONE, OWNER, PROJECT, READERS, ROLES, SIGNED_IN, Route
from tests.support.talks import data_address, picture
from transfer.imports.uploads import create_upload

AREAS = (api_routes, export_routes, deletion_routes, site_routes, watch_routes, traffic_routes)

VERSION = ("slug", "judge", "number")
LIVE = ("slug", "live", "number")
CHECKLIST = ("slug", "listed", "number")
EVALUATION = ("slug", "evaluation")
TRIAGERS = frozenset({"reviewer", "adjudicator"})
EXAM = ("slug", "exam")
CASE = ("slug", "dispute")
EXAM_READERS = frozenset({"owner", "reviewer"})
LIVE_JUDGE = "{name: live, connection: local, model: fake, budgets: {false_accept: 1}}"
LISTED_JUDGE = "{name: listed, checklist: {a: {question: A}, b: {question: B}}}"
LENIENT_JUDGE = "{name: judge, budgets: {false_accept: 1, false_reject: 1, unscored: 1}}"
RULING = {"answer-1": "pass", "cause": "slip", "reason": "It is right."}
REVISION = {"source": build.RUBRIC.replace("correct?", "true?"), "reason": "Plainer.", "replaces": 1}
SHEET = b"question,response,Rater 1,Judge\nWhy?,Because.,Yes,1\n"
ACCOUNT = {"username": "newcomer", "password": "a long new phrase", "again": "a long new phrase"}

ROUTES = [
    *(route for area in AREAS for route in area.ROUTES),
    Route("demo_sign_in", ANYONE, ("owner_name",), "post", 404),
    Route("demo_project", ANYONE, ("owner_name",), "post", 404),
    Route("demo_step", ANYONE, ("first_step",), "post", 404),
    Route("join", ANYONE, ("wrong_token",), status=404),
    Route("join", ANYONE, ("invitation_secret",)),
    Route("join", ANYONE, ("invitation_secret",), "post", 302, ACCOUNT),
    Route("projects", SIGNED_IN),
    Route("new_project", {"owner", "outsider"}),
    Route(
        "new_project",
        {"owner", "outsider"},
        (),
        "post",
        302,
        {"name": "New", "template": "support", "votes_per_case": 2},
    ),
    Route("project:overview", ROLES, PROJECT),
    Route("labeling:rubric", ROLES, PROJECT),
    Route("labeling:rubric_version", ROLES, ("slug", "number")),
    Route("labeling:rubric_restore", OWNER, ("slug", "number")),
    Route("labeling:rubric_edit", OWNER, PROJECT),
    Route("labeling:rubric_edit", OWNER, PROJECT, "post", 200, REVISION | {"step": "review"}),
    Route("labeling:rubric_edit", OWNER, PROJECT, "post", 302, REVISION | {"step": "save"}),
    Route("labeling:rubric_preview", OWNER, PROJECT, "post", 200, REVISION),
    Route("labeling:label", {"expert"}, PROJECT),
    Route("labeling:vote", {"expert"}, ("slug", "assignment"), "post", 302, {"answer-1": "pass"}),
    Route("labeling:pass", {"expert"}, ("slug", "assignment"), "post", 302, {"reason": "Not my field."}),
    Route("labeling:amend", {"expert"}, ("slug", "answered")),
    Route("labeling:amend", {"expert"}, ("slug", "answered"), "post", 302, {"answer-1": "fail"}),
    Route("labeling:own_votes", {"expert"}, PROJECT),
    Route("labeling:disputes", {"adjudicator", "expert"}, PROJECT),
    Route("labeling:next_dispute", {"adjudicator", "expert"}, PROJECT, status=302, is_page=False),
    Route("labeling:settled", {"adjudicator", "expert"}, PROJECT),
    Route(
        "labeling:bulk", {"adjudicator"}, PROJECT, "post", 302, {"rule": "stricter", "reason": "To be safe."}
    ),
    Route("labeling:dispute", {"adjudicator"}, CASE, absent_for={"expert"}),
    Route("labeling:dispute", {"adjudicator"}, CASE, "post", 302, RULING, absent_for={"expert"}),
    Route("labeling:comment", {"adjudicator"}, CASE, "post", 302, {"text": "Why?"}, absent_for={"expert"}),
    Route(
        "labeling:dismiss", {"adjudicator"}, CASE, "post", 302, {"reason": "Sound."}, absent_for={"expert"}
    ),
    Route("labeling:notes", READERS | {"expert"}, PROJECT),
    Route("labeling:tag_suggestions", {"expert"}, PROJECT, is_page=False),
    Route("labeling:rename_tag", OWNER, PROJECT, "post", 422, {"tag": "unknown", "name": "rude"}),
    Route("labeling:tag_to_criterion", OWNER, PROJECT, "post", 302, {"tag": "rude", "question": "Polite?"}),
    Route("labeling:cases", READERS, PROJECT),
    Route("labeling:case", READERS, CASE),
    # Only a reader who also labels has any such case, so its page has an audit of its own.
    Route("labeling:open_case", READERS, ("slug", "number"), status=404, is_page=False),
    Route(
        "labeling:image",
        {"viewer"},
        ("slug", "image", "ticket"),
        absent_for=ROLES - {"viewer"},
        is_page=False,
    ),
    Route("transfer:import", OWNER, PROJECT),
    Route("transfer:import", OWNER, PROJECT, "post", 422),
    Route("transfer:upload", OWNER, ("slug", "upload")),
    Route("transfer:upload", OWNER, ("slug", "upload"), "post", 422),
    Route("transfer:cancel_upload", OWNER, ("slug", "upload"), "post", 302),
    Route("labeling:settings", OWNER, PROJECT),
    Route("labeling:settings", OWNER, PROJECT, "post", 302, {"name": "Renamed", "votes_per_case": 2}),
    Route("accounts:people", OWNER, PROJECT),
    Route("accounts:people", OWNER, PROJECT, "post", 200, {"name": "Ann", "roles": "viewer"}),
    Route("accounts:roles", OWNER, PROJECT, "post", 302),
    Route("accounts:remove", OWNER, ("slug", "person")),
    Route("accounts:remove", OWNER, ("slug", "person"), "post", 302),
    Route("accounts:withdraw", OWNER, ("slug", "invitation"), "post", 302),
    Route("labeling:log", OWNER, PROJECT),
    Route("reports:agreement", READERS, PROJECT),
    Route("reports:pilot", OWNER, PROJECT, "post", 302, {"size": 1}),
    Route("reports:coverage", READERS, PROJECT),
    Route("project:split", OWNER, PROJECT),
    Route("project:undo_split", OWNER, PROJECT, "post", 302, {"draw": 1, "reason": "Too few in test."}),
    Route("project:split", OWNER, PROJECT, "post", 302, {"test": 50, "reserve": 0, "seed": 1}),
    Route("project:lock", OWNER, PROJECT, "post", 302),
    Route("reports:judges", READERS, PROJECT),
    Route("judging:offer", READERS, PROJECT, "post", 302, {"choice": "show"}),
    Route("judging:offer", OWNER, PROJECT, "post", 302, {"choice": "split"}),
    Route("judging:new", OWNER, PROJECT),
    Route("judging:new", OWNER, PROJECT, "post", 302, {"source": "name: another"}),
    Route("judging:draft", OWNER, PROJECT, "post", 200, {"source": LIVE_JUDGE}),
    Route("judging:version", READERS, LIVE),
    Route("judging:edit", OWNER, LIVE),
    Route("judging:prompt", OWNER, LIVE),
    Route("judging:estimate", OWNER, LIVE),
    Route("judging:trial", OWNER, LIVE),
    Route("judging:start", OWNER, LIVE, "post", 302),
    Route("judging:run", OWNER, ("slug", "run")),
    Route("judging:stop", OWNER, ("slug", "run"), "post", 302),
    Route("judging:resume", OWNER, ("slug", "run"), "post", 302),
    Route("reports:lab", READERS, CHECKLIST),
    Route("reports:lab", READERS, CHECKLIST, data={"on": "a", "max_failures": 0}),
    Route("reports:lab_change", OWNER, CHECKLIST, "post", 200, {"action": "remove", "item": "a"}),
    Route("reports:lab_ask", OWNER, LIVE, "post", 302, {"kind": "audit"}),
    Route("reports:lab_answers", OWNER, CHECKLIST),
    Route("judging:gate", OWNER, PROJECT, "post", 200, {"source": LISTED_JUDGE.replace("A", "New")}),
    Route("releases:history", READERS, PROJECT),
    Route("releases:upload", OWNER, PROJECT),
    Route("releases:upload", OWNER, PROJECT, "post", 422),
    Route("releases:policy", OWNER, PROJECT),
    Route("releases:policy", OWNER, PROJECT, "post", 302, {"critical_fails": 1}),
    Route("releases:regression_set", READERS, PROJECT),
    Route("releases:regression_file", READERS, PROJECT),
    Route("releases:record", READERS, ("slug", "decision")),
    Route("releases:record_file", READERS, ("slug", "decision", "html")),
    Route("releases:cancel", OWNER, EVALUATION, "post", 302, {"reason": "The wrong file."}),
    Route("releases:evaluation", READERS, EVALUATION),
    Route("releases:download", READERS, (*EVALUATION, "json")),
    Route("releases:download", READERS, (*EVALUATION, "html")),
    Route("releases:end_audit", OWNER, EVALUATION, "post", 302),
    Route("releases:decision", READERS, EVALUATION),
    Route("releases:decision", OWNER, EVALUATION, "post", 422, {"choice": "hold"}),
    Route("releases:cases", READERS, EVALUATION),
    Route("releases:case", READERS, EVALUATION, data={"id": "r2"}),
    Route("releases:act", EXAM_READERS, (*EVALUATION, "unscored"), "post", 302, {"do": "keep"}),
    Route("releases:review", TRIAGERS, EVALUATION),
    Route("releases:bench", TRIAGERS, (*EVALUATION, "unscored")),
    Route("releases:bench", TRIAGERS, (*EVALUATION, "unscored"), "post", 302, {"action": "reject"}),
    Route("reports:versions", READERS, PROJECT),
    Route("reports:combine", READERS, PROJECT),
    Route("reports:combine", OWNER, PROJECT, "post", 422),
    Route("reports:improve", OWNER, LIVE),
    Route("reports:improve", OWNER, LIVE, "post", 302),
    Route("reports:threshold", OWNER, VERSION, "post", 302, {"threshold": "0.5"}),
    Route("reports:probes", READERS, LIVE),
    Route("reports:probed_case", READERS, (*LIVE, "dev_case", "probe")),
    Route("reports:compare", READERS, VERSION),
    Route("reports:sit", READERS, LIVE),
    Route("reports:sit", OWNER, VERSION, "post", 302),
    Route("reports:ledger", READERS, PROJECT),
    Route("reports:renew", OWNER, PROJECT, "post", 302),
    Route("reports:exam", READERS, EXAM),
    Route("reports:exam_download", READERS, (*EXAM, "json")),
    Route("reports:exam_download", READERS, (*EXAM, "html")),
    Route("reports:freeze", OWNER, EXAM, "post", 302),
    Route("reports:manifest", READERS, EXAM),
    Route("reports:canaries", READERS, EXAM, is_page=False),
    Route("reports:open_exam", EXAM_READERS, EXAM, "post", 302),
    Route("reports:exam_cases", EXAM_READERS, EXAM),
    Route("reports:review", EXAM_READERS, EXAM, data={"id": "c4"}),
    Route("reports:report", READERS, VERSION),
    Route("reports:download", READERS, (*VERSION, "json")),
    Route("reports:download", READERS, (*VERSION, "html")),
    *(
        Route("reports:cases", READERS, VERSION, data={"show": show})
        for show in ("fp", "fn", "tp", "tn", "unscored")
    ),
    Route("reports:case", READERS, VERSION, data={"id": "c1"}),
    Route(
        "labeling:doubt",
        {"owner", "adjudicator", "reviewer"},
        ("slug", "test_case"),
        "post",
        302,
        {"reason": "Hm."},
    ),
]


def route_names(resolver=None, prefix=""):
    for pattern in (resolver or get_resolver()).url_patterns:
        if isinstance(pattern, URLResolver):
            yield from route_names(pattern, f"{prefix}{pattern.namespace}:" if pattern.namespace else prefix)
        else:
            yield prefix + (pattern.name or str(pattern.pattern))


def make_scene(llm, slug="support"):
    """c1, c4 and c7 are labelled, c2 is disputed, c3, c5 and c6 need votes. c5 has no split.

    c4 and c7 are in test, and a judge is frozen on them. The reviewer has read c4, its false accept.
    """
    project = build.make_project(slug)
    splits = {1: "dev", 2: "dev", 3: "dev", 4: "test", 5: "", 6: "dev", 7: "test"}
    rows = [case_row(n, split=split, model="secret-model") for n, split in splits.items()]
    rows[1]["photo"] = data_address(picture())
    build.add_cases(project, rows)
    build.add_labels(project, [{"case": "c1", **FAIL}, {"case": "c4", **FAIL}, {"case": "c7", **PASS}])
    build.add_votes(
        project, [{"case": "c2", "annotator": "a", **PASS}, {"case": "c2", "annotator": "b", **FAIL}]
    )
    save_connection(name="local", provider="openai", base_url=llm.url)
    live = build.make_judge(project, LIVE_JUDGE)
    run_judge(live, Run.Purpose.PROBE, concurrency=16)
    listed = build.make_judge(project, LISTED_JUDGE)
    build.add_verdicts(project, [{"case": case, "a": "no", "b": "yes"} for case in ("c1", "c4")], "listed")
    build.make_judge(project, LENIENT_JUDGE)
    version = build.add_verdicts(project, [{"case": case, **PASS} for case in ("c1", "c4", "c7")])
    people = {role: build.member(project, f"{slug}-{role}", role) for role in Role.values}
    lock_test_split(project=project)
    exam, reviewer = start_exam(version=version).exam, people["reviewer"]
    open_exam(exam=exam, reader=reviewer)
    record_reading(
        exam=exam, case_id=exam.false_accepts[0], reader=reviewer, cause="judge_wrong", note="Yes."
    )
    manifest = freeze(version=version, canaries=False)
    manifest.canaries.create(
        project=project, judge=version, case=project.cases.get(external_id="c1"), accepted=True
    )
    answers = build.jsonl([{"id": f"r{n}", "answer": f"Released {n}."} for n in (1, 2)])
    batch = Batch(answers, verdicts=build.jsonl([{"case": "r1", **PASS}]))
    evaluation, _notes = start_evaluation(version=version, batch=batch)
    seen = state_of(evaluation_report(evaluation))
    scene = SimpleNamespace(
        evaluation=evaluation.number,
        unscored=evaluation.tasks.get().case_id,
        decision=decide(evaluation=evaluation, owner=people["owner"], choice="hold", reason="", seen=seen).pk,
        project=project,
        people=people,
        slug=slug,
        judge=version.name,
        number=version.number,
        answered=build.vote_next(people["expert"], PASS).assignment_id,
        assignment=next_assignment(people["expert"]).pk,
        dispute=project.cases.get(external_id="c2").pk,
        live=live.name,
        listed=listed.name,
        run=start_run(Plan(live)).pk,
        exam=exam.number,
        upload=create_upload(owner=people["owner"], kind="cases", file=ContentFile(SHEET, "sheet.csv")).pk,
        image=project.images.get().digest,
        ticket=ticket_for(people["viewer"], project.images.get().digest),
        probe="padded",
        dev_case=project.cases.get(external_id="c1").pk,
        person=people["viewer"].pk,
        invitation_secret=invite(owner=people["owner"], roles=[Role.VIEWER]),
        invitation=project.invitations.get().pk,
        owner_name=people["owner"].name,
        wrong_token="wrong",
        json="json",
        first_step=1,
        html="html",
        first_import=project.imports.earliest("pk").pk,
        test_case=project.cases.get(external_id="c4").pk,
    )
    for area in AREAS:
        if hasattr(area, "add_to_scene"):
            area.add_to_scene(scene)
    return scene
