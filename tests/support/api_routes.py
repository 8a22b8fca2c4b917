"""Every operation of the API. Where the scene gives one nothing to work on, its row expects the refusal."""

from releases.decisions.record import state_of
from releases.report.build import evaluation_report
from tests.support.build import FAIL, PASS, RUBRIC
from tests.support.route import ANYONE, OWNER, PROJECT, READERS, ROLES, SIGNED_IN, Route

EXPERT = frozenset({"expert"})
ADJUDICATOR = frozenset({"adjudicator"})
TRIAGERS = frozenset({"reviewer", "adjudicator"})
EXAM_READERS = frozenset({"owner", "reviewer"})

DISPUTE = ("slug", "dispute")
VERSION = ("slug", "judge", "number")
RUN = ("slug", "run")
EXAM = ("slug", "exam")
EVALUATION = ("slug", "evaluation")
UNSCORED = (*EVALUATION, "unscored")

REASON = {"reason": "It is so."}
JUDGE = {"judge": "judge"}
REVISION = {"file": RUBRIC.replace("correct?", "true?"), "replaces": 1, **REASON}
RULING = {"answers": PASS, "cause": "slip", **REASON}
READING = {"cause": "judge_wrong", "note": "It is."}
BATCH = {"seed": 1, "cases": [{"answer": "New."}], "verdicts": [{"case": 1, **PASS}], **JUDGE}

ROUTES = [
    Route("schema", ANYONE),
    Route("api_reference", ANYONE),
    Route("tokens", SIGNED_IN),
    Route("tokens", SIGNED_IN, (), "post", 200, {"name": "CI", "days": 30}),
    Route("revoke_token", SIGNED_IN, ("wrong_token",), "post", 302),
    Route("api_unknown", ANYONE, status=404, is_page=False),
    Route("api:projects", SIGNED_IN),
    Route("api:projects", {"owner", "outsider"}, (), "post", 201, {"slug": "new", "rubric": RUBRIC}),
    Route("api:project", ROLES, PROJECT),
    Route("api:project", OWNER, PROJECT, "patch", 200, {"name": "Renamed"}),
    Route("api:pilot", OWNER, PROJECT, "post", 204, {"size": 1}),
    Route("api:pilot", OWNER, PROJECT, "delete", 204),
    Route("api:members", OWNER, PROJECT),
    Route("api:member", OWNER, ("slug", "person"), "put", 200, {"roles": ["reviewer"]}),
    Route("api:member", OWNER, ("slug", "person"), "delete", 204),
    Route("api:voters", OWNER, PROJECT),
    Route("api:voter_link", OWNER, ("slug", "voter"), "put", 200, lambda scene: {"member": scene.person}),
    Route("api:voter_link", OWNER, ("slug", "linked_voter"), "delete", 204),
    Route("api:invitations", OWNER, PROJECT),
    Route("api:invitations", OWNER, PROJECT, "post", 201, {"roles": ["viewer"]}),
    Route("api:invitation", OWNER, ("slug", "invitation"), "delete", 204),
    Route("api:join", SIGNED_IN, (), "post", 200, lambda scene: {"secret": scene.invitation_secret}),
    Route("api:rubrics", ROLES, PROJECT),
    Route("api:rubrics", OWNER, PROJECT, "post", 201, REVISION),
    Route("api:rubric", ROLES, ("slug", "number")),
    # The scene's rubric has one version, so there is nothing to go back to.
    Route("api:rubric_restore", OWNER, ("slug", "number"), "post", 400, {"replaces": 1, **REASON}),
    Route("api:cases", READERS, PROJECT),
    Route("api:cases", OWNER, PROJECT, "post", 201, [{"id": "new", "answer": "New."}]),
    Route("api:case", READERS, DISPUTE),
    Route("api:doubt", EXAM_READERS | ADJUDICATOR, ("slug", "test_case"), "post", 204, REASON),
    Route("api:next", EXPERT, PROJECT, "post"),
    Route("api:vote", EXPERT, ("assignment",), "post", 201, {"answers": PASS}, absent_for=ROLES),
    Route("api:vote", EXPERT, ("answered",), "put", 200, {"answers": FAIL}, absent_for=ROLES),
    Route("api:skip", EXPERT, ("assignment",), "post", 204, REASON, absent_for=ROLES),
    Route("api:votes", READERS, PROJECT),
    Route("api:votes", OWNER, PROJECT, "post", 201, [{"case": "c1", "annotator": "c", **FAIL}]),
    Route("api:labels", OWNER, PROJECT, "post", 201, [{"case": "c2", **FAIL}]),
    Route("api:upload", OWNER, ("slug", "upload")),
    Route("api:rulings", READERS, PROJECT),
    Route("api:notes", READERS | EXPERT, PROJECT),
    Route("api:tags", READERS | EXPERT, PROJECT),
    Route("api:tag_renames", OWNER, PROJECT, "post", 400, {"old": "unknown", "new": "rude"}),
    Route("api:disputes", ADJUDICATOR | EXPERT, PROJECT),
    Route("api:dispute", ADJUDICATOR, DISPUTE, absent_for=EXPERT),
    Route("api:rule", ADJUDICATOR, DISPUTE, "post", 201, RULING, absent_for=EXPERT),
    Route("api:comment", ADJUDICATOR, DISPUTE, "post", 204, {"text": "Why?"}, absent_for=EXPERT),
    Route("api:dismiss", ADJUDICATOR, DISPUTE, "post", 409, REASON, absent_for=EXPERT),
    Route("api:minor", ADJUDICATOR, PROJECT),
    Route("api:minor", ADJUDICATOR, PROJECT, "post", 409, {"rule": "stricter", **REASON}),
    Route("api:split", OWNER, PROJECT),
    # The scene's splits came with its file.
    Route("api:undo_split", OWNER, PROJECT, "post", 400, {"draw": 1, "reason": "Too few in test."}),
    Route("api:split", OWNER, PROJECT, "post", 200, {"test": 0.5, "seed": 1}),
    Route("api:locks", OWNER, PROJECT),
    Route("api:locks", OWNER, PROJECT, "post"),
    Route("api:judges", READERS, PROJECT),
    Route("api:judges", OWNER, PROJECT, "post", 201, {"file": "name: posted"}),
    Route("api:judge", READERS, VERSION),
    Route("api:connections", OWNER, PROJECT),
    Route("api:runs", OWNER, PROJECT),
    Route("api:runs", OWNER, PROJECT, "post", 202, {"judge": "live"}),
    Route("api:estimate", OWNER, PROJECT, data={"judge": "live"}),
    Route("api:run", OWNER, RUN),
    Route("api:stop", OWNER, RUN, "post"),
    Route("api:resume", OWNER, RUN, "post"),
    Route("api:verdicts", READERS, PROJECT, data=JUDGE),
    Route("api:verdicts", OWNER, PROJECT, "post", 201, [{"case": "c1", **PASS}], query={"judge": "new"}),
    Route("api:report", READERS, VERSION),
    Route("api:probes", READERS, VERSION),
    Route("api:lab", READERS, VERSION),
    Route("api:log", OWNER, PROJECT),
    Route("api:agreement", READERS, PROJECT),
    Route("api:exams", READERS, PROJECT),
    Route("api:exams", OWNER, PROJECT, "post", 200, JUDGE),
    Route("api:exam", READERS, EXAM),
    Route("api:open_exam", EXAM_READERS, EXAM, "post", 204),
    Route("api:exam_cases", {"reviewer"}, EXAM),
    Route("api:reading", {"reviewer"}, (*EXAM, "test_case"), "post", 201, READING),
    Route("api:ledger", READERS, PROJECT),
    Route("api:renew", OWNER, PROJECT, "post", 400),
    Route("api:manifests", READERS, PROJECT),
    Route("api:manifests", OWNER, PROJECT, "post", 200, JUDGE),
    Route("api:manifest", READERS, EXAM),
    Route("api:canaries", READERS, EXAM),
    Route("api:evaluations", READERS, PROJECT),
    Route("api:evaluations", OWNER, PROJECT, "post", 201, BATCH),
    Route("api:evaluation", READERS, EVALUATION),
    Route("api:evaluation_state", READERS, EVALUATION),
    Route("api:cancel_evaluation", OWNER, EVALUATION, "post", 200, REASON),
    Route("api:flag_answer", EXAM_READERS, UNSCORED, "post", 409, REASON),
    Route("api:decision", READERS, (*EVALUATION, "decision")),
    Route("api:judged", READERS, EVALUATION),
    Route("api:reviews", READERS, EVALUATION),
    Route("api:next_review", TRIAGERS, EVALUATION, "post"),
    Route("api:review", {"reviewer"}, UNSCORED, "post", 201, {"action": "reject"}, conflict_for=ADJUDICATOR),
    Route("api:waive", OWNER, UNSCORED, "post", 400, REASON),
    Route("api:copy", EXAM_READERS, UNSCORED, "post", 400),
    Route("api:keep", EXAM_READERS, UNSCORED, "post", 400),
    Route("api:keep", EXAM_READERS, UNSCORED, "delete", 204),
    Route("api:audit", READERS, EVALUATION),
    Route("api:end_audit", OWNER, EVALUATION, "post"),
    Route("api:policy", OWNER, PROJECT),
    Route("api:policy", OWNER, PROJECT, "put", 200, {"pass_rate": 0.9}),
    Route("api:decisions", READERS, EVALUATION),
    Route(
        "api:decisions", OWNER, EVALUATION, "post", 201, lambda scene: {"choice": "hold", "seen": scene.gates}
    ),
]


def add_to_scene(scene):
    scene.gates = state_of(evaluation_report(scene.project.evaluations.get(number=scene.evaluation)))
