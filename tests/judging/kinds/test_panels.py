import json
from itertools import product

import pytest

from common.errors import Refused
from judging.connections import save_connection, set_price
from judging.models import Run
from judging.runs.completion import unfinished
from judging.runs.lifecycle import resume_run, start_run, stop_run
from judging.runs.panel_runs import next_part
from judging.runs.plans import Plan
from judging.runs.progress import progress_of
from judging.runs.worker import work_through
from reports.calibration.build import project_report
from stats.panel_rule import Says, panel_says
from tests.judging.driving import finish, number_of, outcomes, run_judge, step
from tests.judging.programs import function_judge
from tests.support import build
from tests.support.fake_llm import error, verdict, with_usage

pytestmark = pytest.mark.django_db


def imported(project, name, *words):
    rows = [
        {"case": f"c{number}", "verdict": word} for number, word in enumerate(words, 1) if word is not None
    ]
    return build.add_verdicts(project, rows, name)


def panel_of(project, *members, budgets=None, **rule):
    keys = {"name": "panel", "panel": {"members": members, **rule}, "budgets": budgets or {}}
    return build.make_judge(project, json.dumps(keys))


def model(project, server, name):
    save_connection(name=name, provider="openai", base_url=server.url)
    return build.make_judge(
        project, f"{{name: {name}, connection: {name}, model: {name}, parameters: {{max_tokens: 9}}}}"
    )


def asked_of(server, name):
    return sorted(number_of(request) for request in server.requests if request.body["model"] == name)


@pytest.mark.parametrize(("accept", "reject"), [(3, 3), (2, 2), (3, 1), (2, 3)])
def test_an_outcome_is_settled_exactly_when_no_unscored_member_could_change_it(accept, reject):
    for said in product(Says, repeat=3):
        ways = [(Says.ACCEPT, Says.REJECT, Says.DEFER) if one == Says.UNSCORED else (one,) for one in said]
        possible = {panel_says(way, accept=accept, reject=reject) for way in product(*ways)}

        assert panel_says(said, accept=accept, reject=reject) == (
            possible.pop() if len(possible) == 1 else Says.UNSCORED
        )


def test_a_panel_of_stored_verdicts_needs_no_run_and_pins_its_members():
    project = build.make_project(cases=5)
    imported(project, "a", "accept", "accept", "reject", "accept", "defer")
    imported(project, "b", "accept", "reject", "reject", "uncertain", "accept")
    first = panel_of(project, "A", "b@1")

    build.make_judge(project, "{name: a, model: other}")

    assert (outcomes(first), unfinished(first)) == ([True, "deferred", False, "blank", "deferred"], None)
    assert list(map(str, first.members)) == ["a@1", "b@1"]
    assert list(map(str, panel_of(project, "A", "b@1").members)) == ["a@2", "b@1"]


def test_deferred_cases_stay_in_the_denominators_and_need_a_budget():
    project = build.make_project(cases=4)
    build.add_labels(
        project, [{"case": f"c{n}", "correct": "fail" if n < 4 else "pass"} for n in range(1, 5)]
    )
    imported(project, "a", "accept", "accept", "reject", "accept")
    imported(project, "b", "accept", "reject", "reject", "reject")

    report = project_report(
        panel_of(project, "a", "b", budgets={"false_accept": 1, "false_reject": 1, "unscored": 1})
    )

    assert (vars(report.confusion), vars(report.deferred)) == (
        {"tp": 0, "fp": 1, "tn": 1, "fn": 0},
        {"good": 1, "bad": 1},
    )
    assert (report.false_accept_rate.n, report.deferred_rate.value, report.cases.unscored) == (3, 0.5, 0)
    assert report.missing_budgets == ["deferred"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"threshold": 0.7, "reject_below": 0.3}, [False, "deferred", "deferred", True, True]),
        (
            {"threshold": 0.3, "reject_above": 0.7, "lower_is_better": True},
            [True, True, "deferred", "deferred", False],
        ),
    ],
)
def test_a_score_inside_the_band_is_deferred_also_through_a_panel_of_one(keys, expected):
    project = build.make_project(cases=5)
    build.make_judge(project, "{name: scorer, threshold: 0.5}")
    scores = [{"case": f"c{n}", "score": score} for n, score in enumerate([0.1, 0.3, 0.5, 0.7, 0.9], 1)]
    build.add_verdicts(project, scores, "scorer")

    recounted = build.make_judge(
        project, json.dumps({"name": "one", "panel": {"members": ["scorer@1"]}} | keys)
    )
    banded = build.make_judge(project, json.dumps({"name": "scorer"} | keys))

    assert outcomes(recounted) == outcomes(banded) == expected


def test_a_member_is_asked_only_what_is_neither_stored_nor_settled(fake_llm, tmp_path):
    project = build.make_project(cases=4)
    imported(project, "stored", "reject", "accept", "accept", "accept")
    function_judge(tmp_path, "def check(case): return '2' not in case['answer']", project)
    run_judge(model(project, fake_llm, "llm"), Run.Purpose.TRIAL, 1)
    tried = asked_of(fake_llm, "llm")
    panel = panel_of(project, "stored", "mine", "llm", reject=1)

    work_through(run := start_run(Plan(panel)))

    run.refresh_from_db()
    assert (run.state, outcomes(panel)) == (Run.State.FINISHED, [False, False, True, True])
    assert asked_of(fake_llm, "llm") == sorted({*tried, 3, 4})
    assert len(outcomes(panel.members[1])) == 3
    assert (progress_of(run).done, start_run(Plan(panel))) == (3, None)


def test_a_members_stop_stops_the_panel_and_resume_goes_on(fake_llm):
    project = build.make_project(cases=3)
    for name in ("one", "two"):
        model(project, fake_llm, name)
    panel = panel_of(project, "one", "two")
    fake_llm.respond = lambda request: (
        error(401, "No") if request.body["model"] == "two" else verdict(correct="pass")
    )

    run = run_judge(panel)
    assert (run.state, run.why_stopped) == (Run.State.STOPPED, "HTTP 401: No")

    fake_llm.respond = lambda request: verdict(correct="pass")
    run = resume_run(run=run)
    step(next_part(run))
    stop_run(run=run)
    assert not Run.objects.filter(state=Run.State.RUNNING).exists()

    assert finish(resume_run(run=run)).state == Run.State.FINISHED
    assert (outcomes(panel), asked_of(fake_llm, "one")) == ([True] * 3, [1, 2, 3])


def test_one_cap_holds_for_all_the_members(fake_llm):
    project = build.make_project(cases=3)
    for name in ("one", "two"):
        model(project, fake_llm, name)
        set_price(name=name, model=name, input_price=0, output_price=1e6 / 9)
    fake_llm.respond = lambda request: with_usage(verdict(correct="pass"), 500, 9)

    run = run_judge(panel_of(project, "one", "two"), spending_cap=4.5)

    assert (run.stop_cause, run.spent, len(fake_llm.requests)) == ("spending_cap", pytest.approx(4), 4)
    assert finish(resume_run(run=run, spending_cap=10)).spent == pytest.approx(6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("panel: {members: [a, nobody]}", "nobody"),
        ("panel: {members: [a, a@1]}", "named twice"),
        ("panel: {members: [a, b], accept: 1, reject: 1}", "add up to more"),
        ("panel: {members: [a, b], accept: 3}", "from 1 to 2"),
        ("panel: {members: [a, panel]}", "a panel itself"),
        ("panel: {members: [a, b]}\nmodel: m", "only combines"),
        ("panel: {members: [a]}\nthreshold: 1", "gives no score"),
        ("threshold: 0.3\nreject_below: 0.7", "side of the `threshold`"),
        ("threshold: 0.3\nreject_above: 0.7", "use `reject_below`"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused(text, cause):
    project = build.make_project(cases=1)
    for name in "ab":
        imported(project, name, "accept")
    panel_of(project, "a", "b")

    with pytest.raises(Refused, match=cause):
        build.make_judge(project, f"name: new\n{text}")
