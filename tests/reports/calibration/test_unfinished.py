"""A judge that has not been through the dev cases neither passes nor fails."""

import json

import pytest
from typer.testing import CliRunner

from judging.models import Run
from judging.runs.completion import Unfinished
from judging.runs.lifecycle import start_run, stop_run
from judging.runs.plans import Plan
from jurat.cli import app
from reports.calibration.build import project_report
from tests.api.calling import Caller
from tests.judging.driving import connected_judge, run_judge, step
from tests.judging.fake_judges import answers, is_right, labelled_project, pairs, passing, preferring
from tests.support import build
from tests.support.clients import signed_in, words_of

SITE = "/projects/support/"
BUDGETS = {
    "strict": "budgets: {false_accept: 0.05, unscored: 0.02}\n",
    "loose": "budgets: {false_accept: 1, unscored: 1}\n",
    "none": "",
}


def not_run(version):
    pass


def tried(version):
    run_judge(version, Run.Purpose.TRIAL)


def running(version):
    return step(step(start_run(Plan(version))))


def stopped(version):
    stop_run(run=running(version))


def behind(version):
    run_judge(version, concurrency=12)
    build.add_cases(version.project, [build.case_row(13, split="dev")])
    build.add_labels(version.project, [{"case": "c13", **build.PASS}])


@pytest.fixture
def judge_with(db, fake_llm):
    fake_llm.respond = passing(is_right)
    return lambda budgets: connected_judge(
        fake_llm, project=labelled_project(answers(12, split="dev")), extra=BUDGETS[budgets]
    )


def jurat(*arguments):
    return CliRunner().invoke(app, arguments)


@pytest.mark.parametrize(
    ("get_there", "judged", "headline", "tag", "advice"),
    [
        (not_run, 0, "has not run yet", "Not run yet", "Run it."),
        (tried, 5, "only been tried, on 5 of 12 cases", "Only tried: 5 of 12", "Give it a full run."),
        (running, 2, "still running, and has judged 2 of 12", "Running: 2 of 12", "Wait for the run"),
        (stopped, 2, "stopped after 2 of 12 cases", "Stopped: 2 of 12", "Run it again"),
        (behind, 12, "has judged 12 of 13 cases", "New cases: 12 of 13", "Run it again"),
    ],
)
def test_every_place_says_how_far_it_has_got(judge_with, get_there, judged, headline, tag, advice):
    version = judge_with("strict")
    get_there(version)
    owner = build.member(version.project, "owner")
    client, printed = signed_in(owner), jurat("report", "support", "judge")

    reports = [words_of(client.get(f"{SITE}reports/judge/1/{file}")) for file in ("", "report.html")]
    for text in [*reports, " ".join(printed.output.split())]:
        assert headline in text
        assert advice in text
        assert not {"Fail", "Pass", "Over"} & {*text.split()}
    for page in ("", "judges/", "reports/"):
        text = words_of(client.get(SITE + page))
        assert tag in text
        assert advice in text
    assert tag in jurat("judge", "list", "support").output
    data = Caller(owner).get("judges/judge/1/report/")
    assert (data["unfinished"]["stage"], data["unfinished"]["judged"]) == (get_there.__name__, judged)
    assert {data["outcome"], *(check["outcome"] for check in data["budgets"])} == {"not_enough_evidence"}
    assert printed.exit_code == 3


@pytest.mark.parametrize("budgets", ["loose", "none"])
def test_a_trial_never_exits_0_and_a_full_run_does(judge_with, budgets):
    version = judge_with(budgets)
    tried(version)
    assert jurat("report", "support", "judge").exit_code == 3

    run_judge(version, concurrency=12)
    # Without a label, it changes no figure.
    build.add_cases(version.project, [build.case_row(13, split="dev")])

    done = jurat("report", "support", "judge", "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["unfinished"]) == (0, None)


def test_a_stop_between_a_pairs_two_orders_is_no_fail(db, fake_llm):
    fake_llm.respond = preferring(is_right)
    version = connected_judge(fake_llm, project=labelled_project(pairs(2)), extra=BUDGETS["strict"])
    stop_run(run=step(running(version)))

    assert project_report(version).unfinished == Unfinished("stopped", 1, 2)


def test_rows_that_an_imported_file_lacks_are_unscored_but_no_file_is_no_fail(db):
    project = labelled_project(answers(12, split="dev"))
    version = build.make_judge(project, "name: judge\n" + BUDGETS["strict"])
    assert project_report(version).unfinished == Unfinished("not_imported", 0, 12)

    build.add_verdicts(project, [{"case": "c1", **build.PASS}])

    report = project_report(version)
    assert (report.unfinished, report.outcome, report.unscored_causes) == (None, "fail", {"missing": 11})
