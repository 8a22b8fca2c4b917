"""Runs, exams and releases through the API."""

import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from judging.models import Run
from reports.calibration.build import project_report
from tests.api.calling import Caller
from tests.judging.driving import connected_judge, finish
from tests.releases.releasing import Team, rows_of, verdicts_for
from tests.reports.examining import add_labelled, locked_project, new_version
from tests.support import build
from tests.support.build import FAIL, PASS
from tests.support.fake_llm import error


def test_a_run_is_estimated_stopped_resumed_and_not_made_twice(db, fake_llm):
    version = connected_judge(fake_llm)
    build.add_labels(version.project, [{"case": "c1", **FAIL}])
    owner = Caller(build.member(version.project, "owner"))

    assert owner.rows("connections/") == [{"name": "local", "provider": "openai"}]
    assert owner.get("runs/estimate/", judge="judge")["split"] == {"dev": 2, "test": 1, "reserve": 0}
    assert owner.get("runs/estimate/", judge="judge", all="true")["cases"] == 3
    run = f"runs/{owner.post('runs/', {'judge': 'judge@1', 'all': True}, 202)['id']}/"
    assert owner.post(f"{run}stop/")["state"] == "stopped"
    assert owner.rows("runs/", state="running") == []
    assert owner.post(f"{run}resume/")["state"] == "running"
    finish(Run.objects.get())

    status = owner.get(run)
    assert (status["state"], status["judge"], status["progress"]["done"]) == ("finished", "judge@1", 3)
    owner.post("runs/", {"judge": "judge", "all": True}, 204)
    owner.post("runs/", {"judge": "judge", "purpose": "exam"}, 400)
    assert owner.rows("verdicts/", "case", judge="judge") == ["c1"]
    assert owner.get("judges/judge/1/report/") == json.loads(project_report(version).to_json())


def test_test_verdicts_show_only_by_opening_which_an_owner_pays_for(db):
    project = locked_project(reserve=2)
    new_version(project, "test-bad1")
    owner, reviewer = (Caller(build.member(project, role)) for role in ("owner", "reviewer"))

    assert owner.post("exams/", {"judge": "judge"}) == owner.post("exams/", {"judge": "judge"})
    assert owner.rows("exams/", "outcome") == ["pass"]
    assert owner.get("verdicts/", judge="judge", case="test-bad1")["count"] == 0
    assert "test-bad1" not in str(owner.get("exams/1/"))
    owner.get("exams/1/cases/", 403)
    assert "yet to be read" in owner.post("manifests/", {"judge": "judge"}, 400)["detail"]

    reviewer.post("exams/1/open/", status=204)
    [case] = reviewer.rows("exams/1/cases/")
    reviewer.post(f"exams/1/cases/{case['key']}/reading/", {"cause": "judge_wrong", "note": "Yes."}, 201)
    assert (case["case"], case["cell"], owner.get("ledger/")["spent"]) == ("test-bad1", "fp", [])
    frozen = owner.post("manifests/", {"judge": "judge"})
    assert owner.client.get(owner.url("manifests/1/")).text == project.manifests.get().text
    assert owner.get("exams/1/")["manifest"] == frozen["hash"] == owner.get("manifests/1/")["hash"]

    owner.post("exams/1/open/", status=204)
    assert (owner.get("exams/1/cases/")["count"], owner.get("ledger/")["spent"]) == (40, ["opened"])
    assert owner.post("ledger/renew/", status=201)["cases"] == 4
    assert owner.get("ledger/")["spent"] == []


def test_an_audit_hides_its_cases_and_a_decision_needs_the_gates_as_they_stand(db):
    team, rows = Team(), rows_of(["fine", "a promise"])
    owner, one = Caller(team.olga), "evaluations/1/"
    owner.post(
        "evaluations/",
        {"judge": "judge", "cases": rows, "verdicts": verdicts_for(rows), "audit_size": 2},
        201,
    )
    seen = owner.get(one)["seen"]

    assert (owner.get(f"{one}cases/")["count"], owner.post(f"{one}reviews/next/")["task"]) == (0, None)
    assert owner.get(f"{one}audit/")["audit"]["waiting"] == 2
    assert owner.post(f"{one}audit/end/")["audit"]["left_out"] == 2
    assert owner.rows(f"{one}cases/", "id", stage="critical_fail") == ["r2"]

    task = owner.post(f"{one}reviews/next/")["task"]
    case = f"{one}cases/{task['key']}/"
    Caller(team.rita).post(f"{case}review/", {"action": "confirm"}, 409)
    owner.post(f"{case}review/", {"action": "confirm"}, 201)
    assert [(row["case"], row["action"]) for row in owner.rows(f"{one}reviews/")] == [("r2", "confirm")]
    assert owner.post(f"{case}copy/") == {"id": "e1-r2"}
    owner.post(f"{case}keep/", status=204)
    assert team.project.past_cases.get().case_id == task["key"]

    owner.post(f"{one}decisions/", {"choice": "ship", "seen": seen}, 409)
    ship = {"choice": "ship", "seen": owner.get(one)["seen"]}
    assert "needs a reason" in owner.post(f"{one}decisions/", ship, 400)["detail"]
    assert owner.send("put", "policy/", {"critical_fails": 1, "retired": ["a"]})["retired"] == ["a"]
    ship |= {"seen": owner.get(one)["seen"], "reason": "No time for the audit."}
    assert owner.post(f"{one}decisions/", ship, 201)["against_gates"]
    assert owner.rows("evaluations/", "decision") == ["ship"]


def test_only_an_owner_is_told_why_an_evaluation_stopped(db, fake_llm):
    team = Team(fake_llm)
    owner, viewer = Caller(team.olga), Caller(build.member(team.project, "viewer"))
    owner.post("evaluations/", {"judge": "judge", "cases": rows_of(["fine"]), "audit_size": 0}, 201)
    fake_llm.respond = lambda request: error(401, "No such key.")
    finish(team.project.evaluations.get().run)

    assert "No such key." in owner.get("evaluations/1/")["progress"]["message"]
    assert viewer.get("evaluations/1/")["progress"] == {"done": 0, "total": 1, "message": ""}


LISTS = (
    *("/api/v1/projects/", "members/", "invitations/", "rubrics/", "cases/", "cases/?q=answer", "votes/"),
    *("rulings/", "disputes/", "locks/", "judges/", "runs/", "verdicts/?judge=judge0", "exams/"),
    *("exams/1/cases/", "manifests/", "evaluations/", "evaluations/1/cases/", "evaluations/1/reviews/"),
    "evaluations/1/decisions/",
)


def test_a_list_takes_the_same_queries_for_one_row_as_for_many(db, fake_llm):
    project = build.make_project()
    me = build.member(project, "me", "owner", "adjudicator", "reviewer")
    owner, live = Caller(me), connected_judge(fake_llm, project=project)
    add_labelled(project, "dev", bad=1, good=1)
    for n in range(2):
        owner.post("/api/v1/projects/", {"slug": f"more{n}", "rubric": build.RUBRIC}, 201)
        owner.post("rubrics/", {"file": f"{build.RUBRIC}# {n}", "replaces": n + 1, "reason": "A note."}, 201)
        build.member(project, f"viewer{n}", "viewer")
        owner.post("invitations/", {"roles": ["viewer"]}, 201)
        build.add_cases(project, [build.case_row(n, split="dev")])
        cast = [
            (case, who, vote) for case in (f"c{n}", "dev-bad1") for who, vote in (("a", PASS), ("b", FAIL))
        ]
        build.add_votes(project, [{"case": case, "annotator": who, **vote} for case, who, vote in cast])
        owner.post(f"runs/{owner.post('runs/', {'judge': live.name}, 202)['id']}/stop/")
        add_labelled(project, f"test{n}", bad=1, good=1, split="test")
        owner.post("locks/")
        judge = {"judge": f"judge{n}"}
        build.make_judge(
            project, f"{{name: judge{n}, budgets: {{false_accept: 1, false_reject: 1, unscored: 1}}}}"
        )
        labelled = project.cases.filter(label__isnull=False).values_list("external_id", "label")
        build.add_verdicts(project, [{"case": case, **label} for case, label in labelled], f"judge{n}")
        owner.post("exams/", judge)
        owner.post("manifests/", judge)
        batch = {
            "cases": rows_of(["a", "b"]),
            "verdicts": [{"case": "r1"} | {"correct": "uncertain"}],
            "audit_size": 0,
        }
        owner.post("evaluations/", judge | batch, 201)
        key = owner.post("evaluations/1/reviews/next/")["task"]["key"]
        owner.post(f"evaluations/1/cases/{key}/review/", {"action": "reject"}, 201)
        seen = owner.get("evaluations/1/")["seen"]
        owner.post("evaluations/1/decisions/", {"choice": "hold", "reason": f"{n}", "seen": seen}, 201)
    owner.post("exams/1/open/", status=204)

    def queries(path, size):
        with CaptureQueriesContext(connection) as made:
            rows = owner.rows(f"{path}{'&' if '?' in path else '?'}page_size={size}")
        assert (len(rows) > 1) == (size > 1), path
        return len(made)

    for path in LISTS:
        # The first reading also records what was seen.
        queries(path, 100)
        assert queries(path, 1) == queries(path, 100) <= 25, path
